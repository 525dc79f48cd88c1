. scripts/tools.sh

# Independent clients: the reference nREPL, and the official MCP SDK.
debian default-jre-headless libclojure-java libnrepl-clojure
pypi mcp mcp==2.4.1
