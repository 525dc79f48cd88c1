. scripts/tools.sh

# busted is the peer, and brings luassert and lfs for every version.
debian lua5.1 lua5.2 lua5.3 lua5.4 luajit lua-busted lua-check
