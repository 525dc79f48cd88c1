# frozen_string_literal: true

# Ruby loads this before Bundler and RSpec, so that it sees an error in a file that `.rspec` requires.
# The probe requires no library: that would choose the library's version before the Gemfile can.
module VerdiktProbe
  class << self
    attr_accessor :session
  end

  # Follows the first run. The tests may start others.
  module Runner
    def run(*)
      channel = !VerdiktProbe.session && Channel.claim
      return super unless channel

      VerdiktProbe.session = Session.new(channel, configuration, world)
      VerdiktProbe.session.follow { super }
    end

    def setup(*)
      super
      VerdiktProbe.session&.plan(world)
    end
  end

  # Bundler may print a long trace after its reason for not starting RSpec.
  def self.report_bundler(errors)
    error = errors.find { |one| defined?(Bundler::BundlerError) && one.is_a?(Bundler::BundlerError) }
    return unless error

    require_relative 'verdikt_probe/channel'
    channel = Channel.claim
    channel&.tell(event: 'suite-error', message: "Bundler cannot start RSpec: #{error.message}")
    channel&.tell(event: 'done')
  end

  if ENV.key?('VERDIKT_EVENTS')
    TracePoint.new(:end) do |trace|
      next unless trace.path.end_with?('rspec/core/runner.rb') && trace.self.name == 'RSpec::Core::Runner'

      trace.disable
      require_relative 'verdikt_probe/session'
      trace.self.prepend(Runner)
    end.enable

    # The first hook to be added is the last to run.
    at_exit { session ? session.exiting($!) : report_bundler([$!, $!&.cause]) }
  end
end
