#!/bin/sh
# Install arcloop and its development tools in .venv, on the Python in .python-version.
set -eu
cd "$(dirname "$0")/.."
project_directory=$PWD
python_version=$(cat .python-version)

# In the project directory, a pyenv shim would fail unless it has the .python-version release.
run_system_python() (cd / && "${PYTHON:-python3}" "$@")

bootstrap_uv() {
  echo "Installing uv in .uv" >&2
  requirement=$(grep '^uv==' constraints.txt)
  run_system_python -m pip install --quiet --upgrade --target "$project_directory/.uv" "$requirement" || {
    run_system_python -m venv --clear "$project_directory/.uv" &&
      .uv/bin/python -m pip install --quiet "$requirement"
  }
}

install_packages() {
  uv pip install --python .venv --constraints constraints.txt --editable '.[dev]' "$@"
}

PATH=$PATH:$project_directory/.uv/bin
if ! command -v uv >/dev/null && ! bootstrap_uv; then
  echo "error: cannot install uv with ${PYTHON:-python3}. Install uv or pip, and retry." >&2
  exit 1
fi

# uv does not read pip's configuration.
if [ -z "${UV_DEFAULT_INDEX:-}${UV_INDEX_URL:-}" ]; then
  index_url=${PIP_INDEX_URL:-$(run_system_python -m pip config get global.index-url 2>/dev/null || true)}
  [ -z "$index_url" ] || export UV_DEFAULT_INDEX="$index_url"
fi
# A mirror can take minutes to start sending a large wheel that it has not cached.
export UV_HTTP_TIMEOUT="${UV_HTTP_TIMEOUT:-300}"

case $(.venv/bin/python --version 2>/dev/null) in
  "Python $python_version."*) ;;
  *)
    echo "Creating .venv with Python $python_version, which is downloaded if it is not installed" >&2
    uv venv --quiet --clear --seed --python "$python_version" .venv
    ;;
esac

# With no GPU, "auto" selects the CPU build of torch, which needs no CUDA libraries.
torch_backend=${TORCH_BACKEND:-auto}
if [ "$torch_backend" = default ]; then
  install_packages
elif ! install_packages --torch-backend "$torch_backend"; then
  echo "Installing with PyTorch's index failed. Retrying with the default index's torch." >&2
  install_packages
fi
