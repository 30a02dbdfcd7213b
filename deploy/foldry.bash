# shellcheck shell=bash
# Completion for foldry. Commands and flags come from --help, so they are always the program's own.

_foldry() {
  local program=${1/#\~/$HOME} current=$2 words
  COMPREPLY=()
  if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
    words=$("$program" --help 2>/dev/null | sed -nE '/ommands:/,/^$/ s/^  ([a-z][A-Za-z-]*)  .*/\1/p')
  elif ((COMP_CWORD == 1)); then
    words="--help --version"
  elif [[ $current == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
      grep -E '^ {1,6}-' | grep -oE -- '[ ,]--?[A-Za-z][A-Za-z0-9-]*' | tr -d ' ,' | sort -u)
  else
    return 0
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _foldry foldry
