. scripts/tools.sh

# Independent readers of what the reporter writes, and a browser for the HTML page.
debian chromium tmux
pypi reports junitparser==4.0.2
npm_packages reports ctrf@0.3.0 tap-parser@18.0.0 markdown-it@14.1.0 playwright-core@1.64.1
