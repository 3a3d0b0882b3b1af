#compdef trowel
# Completion of trowel for zsh. trowel works out the candidates itself.

_trowel() {
    local -a reply whole partial
    local line name
    reply=("${(@f)$(${(Q)words[1]/#\~/$HOME} completion --line \
        "${words[1,CURRENT-1]} $compstate[quote]$PREFIX" 2>/dev/null)}")
    for line in "${(@)reply[3,-1]}"; do
        name=${line%%$'\t'*}
        line=${name//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
        if [[ $name == *[:/] ]]; then partial+=("$line"); else whole+=("$line"); fi
    done
    _describe -t words trowel whole -- partial -S ''
    [[ $PREFIX != -* ]] || compset -P 1 '--*=' || compset -P 1 '-[^-]'
    case $reply[1] in
    files) _files ;;
    folders) _files -/ ;;
    commands) _command_names -e ;;
    users) _users ;;
    esac
    ((compstate[nmatches]))
}

# This file is either sourced, or loaded from fpath at the first Tab.
if [[ $funcstack[1] == _trowel ]]; then _trowel "$@"; else compdef _trowel trowel; fi
