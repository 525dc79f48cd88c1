. scripts/tools.sh

# Several environments, since every installed plugin slows each start of pytest.
pypi pytest pytest==9.2.0
pypi pytest-plugins pytest==9.2.0 pytest-xdist==3.9.0 pytest-rerunfailures==16.7
pypi pytest-checks pytest==9.2.0 pytest-xdist==3.9.0 pytest-cov==7.1.0 syrupy==8.0.2
# Without pytest, so it also serves for unittest.
pypi django django==5.2.20 tblib==3.2.2
