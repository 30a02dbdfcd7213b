# shellcheck shell=bash
# The checks behind ./dev lint, which runs every function named lint_*.

# sources PATHSPEC...: the project's own files, separated by NUL.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@"
}

lint_format() {
  need_apt clang-format git
  sources '*.c' '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
}

lint_includes() {
  need_apt python3
  python3 scripts/check_includes.py
}

lint_python() {
  need_apt git
  need_python test
  need_python lint
  need_python_client
  ruff check --quiet
  ruff format --check --quiet
  sources '*.py' ':!*/test_*.py' ':!*/conftest.py' ':!*_pb2*.py' | xargs -0 mypy
}

lint_shell() {
  need_apt shellcheck git
  sources dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources
}

# lint_tidy [TARGET]...: each CMake target is one translation unit here, so that gRPC's and
# GoogleTest's headers are parsed once a target rather than once a file.
lint_tidy() {
  need_build
  need_test_libraries
  need_khronos_tools
  need_apt clang clang-tidy
  configure lint
  build_matching build/lint '^[^/].*\.(h|inc)$' >/dev/null
  python3 scripts/run_tidy.py build/lint "$@"
}
