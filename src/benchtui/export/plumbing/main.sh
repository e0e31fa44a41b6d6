# --- Start.

find_benchtui() { # PYTHON: sets `program`; the installation that exported this comes first
    if [[ -f ${1%/*}/benchtui && -x ${1%/*}/benchtui ]]; then
        program=("${1%/*}/benchtui")
    elif (cd / && "$1" -c 'import benchtui.cli.script') 2>/dev/null; then
        program=("$1" -m benchtui)
    else
        program=("$(type -P benchtui)")
    fi
}

main() {
    (($# == 0)) || refuse "takes no arguments. Its first lines say how to use it."
    activate
    notes settings && settings_notes=("${found[@]}") && recall "${found[@]}"
    get launcher_python
    if [[ ${BENCHTUI_PLAIN:-0} == 0 ]] && find_benchtui "$value"; then
        exec "${program[@]}" script --format "$format" --name "$0" <(printf '%s\0' "${queue[@]}")
    fi
    run_plain
}

main "$@"
