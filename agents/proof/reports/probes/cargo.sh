#!/usr/bin/env bash
# Stands in for `cargo`. It makes `cargo test` keep a report and run only what is selected, and passes on everything else.
#
# plan.sh sets `selecting`, and the arrays `cargo_targets` (pairs of options and the files they cover) and `cargo_tests`.
run=${0%/bin/*}
source "$run/plan.sh"
source "$run/probes/shim.sh"
find_program cargo "$@"
[[ $1 == --aries-program=* ]] && shift
toolchain=()
[[ $1 == +* ]] && { toolchain=("$1"); shift; }
[[ ($1 == test || $1 == t) && -z $ARIES_RUNNER ]] || exec "$program" "${original[@]}"
shift

options=()
narrowed=
previous=
while (($#)) && [[ $1 != -- ]]; do
  case $1 in
    --no-run | -h | --help | --message-format*) exec "$program" "${original[@]}" ;;
    # A quiet or verbose run names its tests and targets in other ways.
    -q | --quiet | -v | -vv | --verbose | --no-fail-fast) shift; continue ;;
    --lib | --bin* | --test* | --example* | --bench* | --doc | --all-targets) narrowed=1 ;;
    -*) ;;
    *) [[ $previous =~ ^(-[pFjZ]|--(package|exclude|features|jobs|profile|target.*|manifest-path|color|config))$ ]] || narrowed=1 ;;
  esac
  options+=("$1")
  previous=$1
  shift
done
(($#)) && shift
harness=()
for word; do
  case $word in
    # What tests print would come between a name and its outcome.
    -q | --quiet | --nocapture | --no-capture) ;;
    --test-threads=* | --include-ignored | --ignored) harness+=("$word") ;;
    *) harness+=("$word"); narrowed=1 ;;
  esac
done

# Runs the tests with the options in $1. $2 names the files that a failure to compile is laid to.
run_tests() {
  record=$run/records/cargo-$$-$RANDOM.cargo.txt
  printf 'aries-scope\t%s\t%s\n' "$PWD" "$2" >"$record"
  # shellcheck disable=SC2086
  ARIES_RUNNER=cargo "$program" "${toolchain[@]}" test --no-fail-fast --message-format=json-render-diagnostics \
    "${options[@]}" $1 -- "${harness[@]}" 2>&1 | tee -a "$record" | grep -av '^{"reason":'
  return "${PIPESTATUS[0]}"
}

if [[ -z $selecting || -n $narrowed ]]; then
  run_tests
  exit
fi
((${#cargo_tests[@]})) && harness+=(--exact "${cargo_tests[@]}")
if ((${#cargo_targets[@]} == 0)); then
  run_tests
  exit
fi

# One target at a time, since cargo runs nothing once any of them fails to compile.
status=0
for ((index = 0; index < ${#cargo_targets[@]}; index += 2)); do
  run_tests "${cargo_targets[index]}" "${cargo_targets[index + 1]}" && continue
  failure=$?
  if grep -aqE '^error: (no (test|library) target|target .* requires the features)' "$record"; then
    # This tree, or this command, has no such target.
    echo "aries-nothing" >"$record"
  else
    status=$failure
  fi
done
exit "$status"
