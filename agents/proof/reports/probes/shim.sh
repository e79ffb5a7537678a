# What the stand-ins for `go` and `cargo` share. It keeps to bash 3.2, which macOS has.

# Sets `program` to the real program, and `original` to the arguments that were meant for it.
find_program() {
  # Go's test cache notes the PATH that a test saw, so the run's own folder must not stay in it.
  PATH=:$PATH:
  PATH=${PATH//":$run/bin:"/:}
  PATH=${PATH#:}
  PATH=${PATH%:}
  program=$1
  shift
  if [[ $1 == --aries-program=* ]]; then
    program=${1#*=}
    shift
  fi
  original=("$@")
}

# Whether the first argument is one of the others, or lies under one that ends in "/".
is_among() {
  local wanted=$1 each
  shift
  for each; do
    [[ $wanted == "$each" || ($each == */ && $wanted/ == "$each"*) ]] && return 0
  done
  return 1
}
