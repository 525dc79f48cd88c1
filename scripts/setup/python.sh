. scripts/tools.sh

# Several environments, since every installed plugin slows each start of pytest.
pypi pytest pytest==9.2.0
pypi pytest-old pytest==8.4.2
pypi pytest-plugins pytest==9.2.0 pytest-xdist==3.9.0 pytest-rerunfailures==16.7
pypi pytest-checks pytest==9.2.0 pytest-xdist==3.9.0 pytest-cov==7.1.0 syrupy==8.0.2
# Without pytest, so it also serves for unittest.
pypi django django==5.2.20 tblib==3.2.2

# `--changed` watches calls in another way from Python 3.12 on.
if [ ! -x "$tools/pytest-new/bin/pip" ]; then
  PYENV_VERSION=3.13 python3.13 -m venv "$tools/pytest-new" 2>/dev/null || {
    micromamba create -y -q -p "$tools/conda/python" -c conda-forge python=3.13 >/dev/null
    "$tools/conda/python/bin/python" -m venv "$tools/pytest-new"
  }
fi
pypi pytest-new pytest==9.2.0
