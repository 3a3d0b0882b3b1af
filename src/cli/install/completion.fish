# Completion of trowel for fish. trowel works out the candidates itself.

function __trowel_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string collect)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l reply ($program completion --line (string escape -- $words | string join ' ')" $word" 2>/dev/null)
    set -q reply[2]; or return
    string join \n -- $reply[3..-1]
    set -l option (string match -r '^--[^=]*=' -- $reply[2]; or echo)
    set -l rest (string replace -r '^--[^=]*=' '' -- $word)
    switch $reply[1]
        case files
            string join \n -- "$option"(__fish_complete_path $rest)
        case folders
            string join \n -- "$option"(__fish_complete_directories $rest)
        case commands
            complete -C "$word"
        case users
            string join \n -- "$option"(__fish_complete_users)
    end
end

complete -c trowel -f -a '(__trowel_complete)'
