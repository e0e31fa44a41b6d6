# --- Without benchtui: the functions that are sent to the nodes.

# The launcher sends values for these, with the functions.
bt_out='' bt_run='' bt_method='' bt_cwd='' bt_limit='' bt_enough='' bt_values=() bt_setup=()
bt_launcher_python='' bt_python_name=''

expand_cores() { # 0-3,8
    local span
    for span in ${1//,/ }; do seq "${span%-*}" "${span#*-}"; done
}

describe_node() { # [MOST CORES]
    local ours list file line card='' slice=0 all=() entry gpu
    echo "benchtui:host $(uname -n)"
    ours=$(expand_cores "$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)")
    ours=$(head -n "${1:-99999}" <<<"$ours")
    for file in /sys/devices/system/node/node{?,??}/cpulist; do
        [[ -r $file ]] || continue
        line=$(expand_cores "$(<"$file")" | grep -xF "$ours" | paste -sd,)
        if [[ -n $line ]]; then echo "benchtui:numa $line" && list=1; fi
    done
    [[ -n ${list-} ]] || echo "benchtui:numa $(paste -sd, <<<"$ours")"
    echo "benchtui:ports $(cat /proc/net/tcp* | awk '{ sub(/.*:/, "", $2); print $2 }' | xargs)"
    while read -r line; do # each as "LABEL ID UUID"; a card with MIG slices gives way to them
        if [[ $line =~ ^GPU\ ([0-9]+):.*UUID:\ ([^\)]+) ]]; then
            card=${BASH_REMATCH[1]} slice=0 all+=("$card $card ${BASH_REMATCH[2]}")
        elif [[ $line =~ ^MIG.*UUID:\ ([^\)]+) ]]; then
            all[${#all[@]} - (slice == 0)]="$card.$slice ${BASH_REMATCH[1]} ${BASH_REMATCH[1]}"
            slice=$((slice + 1))
        fi
    done < <(timeout 30 nvidia-smi -L 2>/dev/null)
    ((${#all[@]} == 0)) || echo benchtui:installed
    if [[ -z ${CUDA_VISIBLE_DEVICES+set} ]]; then
        # A job that Slurm gave no GPUs has none, on a node where Slurm hands them out.
        if [[ -n ${SLURM_STEP_ID-} && $(sinfo -hNa -n "$SLURMD_NODENAME" -o %G) == *gpu* ]]; then
            return
        fi
        for gpu in "${all[@]}"; do gpu=${gpu% *} && echo "benchtui:gpu ${gpu/ /=}"; done
        return
    fi
    slice=0
    for entry in ${CUDA_VISIBLE_DEVICES//,/ }; do
        [[ $entry =~ ^([0-9]+|(GPU|MIG)-.+)$ ]] || break # as CUDA does
        if [[ $entry == [0-9]* ]]; then card=$entry; else card=$slice; fi
        for gpu in "${all[@]}"; do
            if [[ ${gpu##* } == "$entry"* ]]; then card=${gpu%% *}; fi
        done
        echo "benchtui:gpu $card=$entry" && slice=$((slice + 1))
    done
}

# Fills {n_worker} and the like in the words, and sets `filled`. ${name} is the shell's, and stays.
fill() {
    local word text pair sum='^([^=]*=)?expr\(([0-9 ()+*%-]|//)+\)$'
    filled=()
    for word; do
        text=$word
        for pair in "${bt_values[@]}"; do
            local rest=$text name="{${pair%%=*}}" before
            text=''
            while [[ $rest == *"$name"* ]]; do
                before=${rest%%"$name"*} rest=${rest#*"$name"}
                if [[ $before == *'$' ]]; then text+=$before$name; else text+=$before${pair#*=}; fi
            done
            text+=$rest
        done
        if [[ $text != "$word" && $text =~ $sum ]]; then
            pair=${text#"${BASH_REMATCH[1]}"expr} && text=${BASH_REMATCH[1]}$((${pair//\/\//\/}))
        fi
        filled+=("$text")
    done
}

# Children that have left their session are found by the mark in their environment, or their log.
signal() { # SIGNAL ID
    local file
    while read -r file; do
        kill -s "$1" "${file//[!0-9]/}" 2>/dev/null
    done < <(grep -lszxF "BENCHTUI_PROCESS=$bt_run/$2" /proc/[0-9]*/environ)
    for file in /proc/[0-9]*/fd/2; do
        [[ $file -ef $bt_procs/$2/output.log ]] || continue
        grep -qszxF "BENCHTUI_PROCESS=$bt_run/$2" "${file%/fd/2}/environ" && continue
        file=${file%/fd/2} && kill -s "$1" "${file#/proc/}" 2>/dev/null
    done
}

start() { # ID CORES THREADS VARIABLE...
    local bt_folder=$bt_procs/$1 bt_bind=()
    if [[ -n $2 ]] && type -P taskset >/dev/null; then bt_bind=(taskset -c "$2"); fi
    mkdir -p "$bt_folder"
    {
        {
            cd -- "${bt_cwd:-$bt_temporary}" || exit
            exec env -- OMP_NUM_THREADS="$3" PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}" \
                PYTHONFAULTHANDLER="${PYTHONFAULTHANDLER-1}" "${bt_env[@]}" "${@:4}" DATA_FD=3 \
                BENCHTUI_METRICS="$bt_folder/metrics.jsonl" BENCHTUI_OUTPUT="$bt_folder" \
                BENCHTUI_PROCESS="$bt_run/$1" "$bt_timeout" -k 5 "$bt_limit" "${bt_bind[@]}" \
                "$BASH" --norc -c "$bt_launch" benchtui "${bt_command[@]}"
        } </dev/null &>"$bt_folder/output.log" 3>>"$bt_folder/metrics.jsonl" &
        trap '' INT TERM HUP
        wait $!
        code=$?
        kill -KILL -- -$!
        signal KILL "$1"
        echo "$code" >"$bt_folder/exit"
        exit "$code"
    } &>/dev/null &
    bt_watchers+=("$!") bt_ids+=("$1")
}

# Succeeds while processes run and no rank has failed. It ends those that have measured enough.
watch() {
    local n running=1 folder
    for n in "${!bt_ids[@]}"; do
        folder=$bt_procs/${bt_ids[n]}
        if ! kill -0 "${bt_watchers[n]}" 2>/dev/null; then
            [[ $bt_method != distributed || $(<"$folder/exit") == 0 ]] || return
            continue
        fi
        running=0
        if ((bt_enough)) && [[ ! -e $folder/enough ]] &&
            (($(grep -csE '"(items|rate)"' "$folder/metrics.jsonl") + 0 >= bt_enough)); then
            : >"$folder/enough" && signal TERM "${bt_ids[n]}"
        fi
    done
    return "$running"
}

# The launcher sends a line a few times a second. When the lines stop, so does everything here.
run_part() { # STARTS
    local bt_n bt_stop='' bt_status=passed bt_watchers=() bt_ids=() bt_temporary
    local bt_procs=$bt_out/procs
    bt_temporary=$(mktemp -d) && bt_timeout=$(type -P timeout) || exit
    [[ -d $bt_out/$bt_run ]] || bt_procs=$bt_temporary/.procs
    fill "${bt_command[@]}" && bt_command=("${filled[@]}")
    fill "${bt_wrap[@]}" && bt_wrap=("${filled[@]}")
    for bt_n in "${!bt_env[@]}"; do
        fill "${bt_env[bt_n]#*=}" && bt_env[bt_n]=${bt_env[bt_n]%%=*}=${filled[0]}
    done
    bt_launch="$(declare -f find_module_command launch)
        $(declare -p bt_launcher_python bt_python_name bt_python bt_setup bt_wrap); launch \"\$@\""
    trap 'bt_stop=1' INT TERM HUP PIPE
    echo benchtui:alive
    eval "$1"
    while [[ -z $bt_stop ]] && watch && read -r -t 60 _; do echo benchtui:alive; done
    for bt_n in "${!bt_ids[@]}"; do signal TERM "${bt_ids[bt_n]}"; done
    SECONDS=0
    for bt_n in "${!bt_ids[@]}"; do
        while kill -0 "${bt_watchers[bt_n]}" 2>/dev/null; do
            if ((SECONDS > 5)); then signal KILL "${bt_ids[bt_n]}"; else echo benchtui:alive; fi
            sleep 0.1
        done
        [[ $(<"$bt_procs/${bt_ids[bt_n]}/exit") == 0 ]] || bt_status=failed
    done
    echo "benchtui:$bt_status"
    [[ $bt_procs == "$bt_out/procs" ]] || { echo benchtui:files && tar -cf - -C "$bt_procs" .; }
    rm -rf "$bt_temporary"
    exit 0
}
