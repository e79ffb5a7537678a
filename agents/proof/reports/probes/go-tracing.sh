# Part of the stand-in for `go`. A profile covers a whole process, so each test gets a process of its own.

trace_tests() {
  local package folder name names outcome modules binary=$run/traced.test profile=$run/traced.profile
  export ARIES_RUNNER=go
  "$program" list -m -f 'aries-module{{"\t"}}{{.Path}}{{"\t"}}{{.Dir}}' >>"$record"
  modules=$("$program" list -m -f '{{.Path}}/...' | paste -sd, -)
  for package in "${chosen[@]}"; do
    folder=$("$program" "${listing[@]}" "$package" | cut -f2)
    "$program" test -c -vet=off "${options[@]}" -cover "-coverpkg=$modules" -o "$binary" "$package" || continue
    names=$'\n'$(cd "$folder" && "$binary" -test.list .)$'\n'
    for name in "${go_tests[@]}"; do
      [[ $names == *$'\n'$name$'\n'* ]] || continue
      : >"$profile"
      outcome=passed
      (cd "$folder" && "$binary" "-test.run=^$name\$" "-test.coverprofile=$profile") >/dev/null 2>&1 || outcome=failed
      printf 'aries-trace\t%s\t%s\t%s\n' "$package" "$name" "$outcome" >>"$record"
      sed -n '/ [1-9][0-9]*$/s/^/aries-block /p' "$profile" >>"$record"
    done
  done
}
