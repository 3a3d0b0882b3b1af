# shellcheck shell=bash
# Completion of trowel for bash. trowel works out the candidates itself.

_trowel() {
    local kind typed candidate
    COMPREPLY=()
    {
        read -r kind && IFS= read -r typed || return
        # bash replaces only what follows a colon, an equals sign or an open quote, which is $2.
        while IFS= read -r candidate; do
            candidate=${candidate%%$'\t'*}
            COMPREPLY+=("$2${candidate:${#typed}}")
        done
    } < <("${1/#\~/$HOME}" completion --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    [[ ${COMPREPLY[0]-} != *[:/] ]] || compopt -o nospace
    case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    commands) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    users) mapfile -t COMPREPLY < <(compgen -u -- "$2") ;;
    esac
}

complete -F _trowel trowel
