AllCops:
  TargetRubyVersion: 2.7
  NewCops: disable
  SuggestExtensions: false

Metrics:
  Enabled: false

# The other names come from a library, and the probe loads none.
Style/SpecialGlobalVars:
  Enabled: false
