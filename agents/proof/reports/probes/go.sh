#!/usr/bin/env bash
# Stands in for `go`. It makes `go test` report each test and run only the selected ones, and passes on everything else.
#
# plan.sh sets `selecting` and `tracing`, and the arrays `go_folders` (absolute) and `go_tests`.
run=${0%/bin/*}
source "$run/plan.sh"
source "$run/probes/shim.sh"
find_program go "$@"
[[ $1 == --aries-program=* ]] && shift
[[ $1 == test && -z $ARIES_RUNNER ]] || exec "$program" "$@"
shift

options=()
packages=()
listing=(list -e -find -f '{{.ImportPath}}{{"\t"}}{{.Dir}}')
has_pattern=
plain=
while (($#)); do
  option=${1/#--/-}
  case $option in
    -c | -n | -h | -help | -C | -C=* | -list | -list=* | *.go) [[ $option == -*=*.go ]] || plain=1 ;;
    -run | -run=* | -test.run*) has_pattern=1 ;;
    -tags | -mod | -modfile) listing+=("$1" "$2") ;;
    -tags=* | -mod=* | -modfile=*) listing+=("$1") ;;
  esac
  case $option in
    -args) break ;;
    -*=* | -v | -x | -a | -race | -msan | -asan | -cover | -short | -json | -benchmem | -trimpath | -fullpath | -failfast)
      options+=("$1") ;;
    # Any other option may take a value, unless what follows is plainly a package.
    -*) options+=("$1"); [[ $# -gt 1 && $2 != -* && $2 != *... ]] && { shift; options+=("$1"); } ;;
    *) packages+=("$1") ;;
  esac
  shift
done
[[ -n $plain ]] && exec "$program" "${original[@]}"

record=$run/records/go-$$-$RANDOM.go.txt
chosen=()
sources=()
shopt -s nullglob
while IFS=$'\t' read -r package folder; do
  if [[ -n $selecting ]]; then
    is_among "$folder" "${go_folders[@]}" || continue
  fi
  chosen+=("$package")
  printf 'aries-package\t%s\t%s\n' "$package" "$folder" >>"$record"
  sources+=("$folder"/*_test.go)
done < <("$program" "${listing[@]}" "${packages[@]}" 2>/dev/null && echo listed >"$record.listed")
if ((${#sources[@]})); then
  printf '%s\0' "${sources[@]}" | xargs -0 grep -HoE '^func (Test|Example|Fuzz)[^([]*' >>"$record"
fi

if [[ -n $selecting && -e $record.listed ]]; then
  ((${#chosen[@]})) || { echo "aries-nothing" >>"$record"; exit 0; }
  if [[ -n $tracing ]]; then
    source "$run/probes/go-tracing.sh"
    trace_tests
    exit
  fi
  packages=("${chosen[@]}")
  if ((${#go_tests[@]})); then
    options+=(-count=1)
    [[ -z $has_pattern ]] && options+=("-run=^($(IFS='|'; echo "${go_tests[*]}"))\$")
  fi
fi

set -o pipefail
ARIES_RUNNER=go "$program" test -json "${packages[@]}" "${options[@]}" -failfast=false "$@" | tee -a "$record"
