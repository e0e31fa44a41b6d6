# --- Without benchtui: running the benchmarks, one after another.

assign() { # NAME WORD...: prints the assignment of an array
    printf '%s=(' "$1"
    (($# == 1)) || printf '%q ' "${@:2}"
    echo ')'
}

print_block() { # prints the variables and the command of the benchmark in `words`
    local own=("${words[@]}") env=() word text at
    recall "${settings_notes[@]}"
    get scratch && env=(${value:+"BENCHTUI_SCRATCH=$value"})
    recall "${variables_notes[@]}"
    for word in "${words[@]}"; do
        text=''
        while [[ $word == *"{benchmark}"* ]]; do
            text+=${word%%"{benchmark}"*}${own[0]} word=${word#*"{benchmark}"}
        done
        env+=("$text$word")
    done
    words=("${own[@]}")
    for ((at = 1; at < ${#own[@]}; at++)); do
        [[ ${own[at]} != -- ]] || break
        if [[ ${own[at]} == env.* ]]; then env+=("${own[at]#env.}"); fi
    done
    assign bt_env "${env[@]}"
    assign bt_command "${own[@]:at+1}"
    get cwd && printf 'bt_cwd=%q\n' "$value"
    get max_duration 600 && printf 'bt_limit=%q\n' "${value/none/0}"
    get metrics.warmup 1 && at=$value
    get metrics.stop && echo "bt_enough=$((value ? value + at : 0))"
}

print_node() { # NODE: prints how the benchmark in `words` is started there
    local own=("${words[@]:1}") each arch=cpu ccl=gloo
    look_at "$1"
    each=$(share ${#cores[@]} ${#gpus[@]})
    if ((${#gpus[@]})); then arch=cuda ccl=nccl; fi
    assign bt_values gpu_count=${#gpus[@]} cpu_count=${#cores[@]} cpu_per_gpu="$each" \
        n_worker=$((each < 2 ? 2 : each > 16 ? 16 : each)) arch=$arch device_name=$arch ccl=$ccl
    recall "${node_note[$1]}" "${settings_notes[@]}"
    get python && printf 'bt_python=%q\n' "$value"
    get launcher_python && printf 'bt_launcher_python=%q\n' "$value"
    get python_name python && printf 'bt_python_name=%q\n' "$value"
    recall "${settings_notes[@]}" "${node_note[$1]}" && words+=("${own[@]}")
    get setup && assign bt_setup "${values[@]}"
    get wrap && assign bt_wrap "${values[@]}"
    print_activation "$1"
}

connect() { # PART: runs it, until it ends or the file that stops its job appears
    local stop=$work/stop-$serial-${part_job[$1]} n=${part_node[$1]}
    [[ -n ${node_host[n]} && ! -e $work/lost-$n ]] || { : >"$stop" && return; }
    {
        declare -f find_module_command launch fill signal start watch run_part
        printf '%s=%q\n' bt_out "$out" bt_run "${work##*/}" bt_method "$method"
        print_block
        print_node "$n"
        printf 'run_part %q\n' "${part_starts[$1]}"
        while [[ ! -e $stop && ! -e $work/stop ]] && kill -0 $$ && echo; do sleep 0.2; done
    } 2>/dev/null | bash_on "$n" | receive "$stop" "$work/lost-$n" || : >"$stop"
}

# Succeeds if the part did. A node that cannot see the output folder sends its files at the end.
receive() { # FILE...: made if the node falls silent
    local line status=1 seconds=120 patience=20
    [[ ! ${BENCHTUI_NODE_TIMEOUT-} =~ ^[1-9][0-9]*$ ]] || patience=$BENCHTUI_NODE_TIMEOUT
    while :; do
        read -r -t "$seconds" line || {
            (($? > 128)) || break
            touch "$@" && kill -KILL 0 # this part's own group; srun would wait for ever
        }
        if [[ $line == *benchtui:alive ]]; then seconds=$patience; fi
        if [[ $line == *benchtui:passed ]]; then status=0; fi
        if [[ $line == *benchtui:files ]]; then tar -xmf - -C "$out/procs" && cat >/dev/null; fi
    done
    return "$status"
}

judge() { # prints how the processes ended
    local n folder enough=' ' problems=()
    for n in "${!process_id[@]}"; do
        if [[ $method == distributed && -e $out/procs/${process_id[n]}/enough ]]; then
            enough+="${process_job[n]} "
        fi
    done
    for n in "${!process_id[@]}"; do
        folder=$out/procs/${process_id[n]}
        if [[ ! -s $folder/exit ]]; then
            problems+=("${process_id[n]}: its node failed or was lost")
        elif [[ ! -e $folder/enough && $enough != *" ${process_job[n]} "* ]]; then
            case $(<"$folder/exit") in
            0) ;;
            124) problems+=("${process_id[n]}: reached max_duration; see $folder") ;;
            *) problems+=("${process_id[n]}: exit code $(<"$folder/exit"); see $folder") ;;
            esac
        fi
    done
    ((${#problems[@]})) || { say pass && return; }
    say fail && printf '        %s\n' "${problems[@]}"
    failed=1
}

say() { # STATE [DETAIL]: about the current benchmark
    local line="$title${2:+: $2}"
    printf '%-7s %s\n' "$1" "${line//[[:cntrl:]]/ }"
}

run_benchmark() { # NOTE ROUND
    local part
    recall "$1"
    title=${words[0]} serial=$1-$2
    if (($2 > 1)); then title+="#$2"; fi
    place
    if [[ -n $skip ]]; then
        if (($2 == 1)); then say skip "$skip"; fi
        return
    fi
    say start "${#process_id[@]} process(es)" && ran=1
    set -m # In groups of their own, Ctrl-C cannot cut the connections before the nodes are clean.
    for part in "${!part_node[@]}"; do connect "$part" </dev/null & done
    set +m
    until wait 2>/dev/null; do :; done
    if [[ -e $work/stop ]]; then say stopped; else judge; fi
}

check_blocks() {
    local at word seen=() state
    for at in "${bench_notes[@]}"; do
        recall "$at"
        state=options
        for word in "${words[@]:1}"; do
            if [[ $state != options ]]; then state=whole; elif [[ $word == -- ]]; then state=--; fi
        done
        get skip
        if [[ $state != whole && -z $value ]]; then
            refuse "line ${queue[at + 1]}: ${words[0]} has no command. Put one after --."
        fi
        for word in "${seen[@]}"; do
            [[ $word == "${words[0]}" ]] || continue
            refuse "line ${queue[at + 1]}: $word is there twice. Rename one."
        done
        seen+=("${words[0]}")
    done
}

run_plain() {
    local rounds round at
    node_name=() node_via=() node_target=() node_note=() node_cores=() node_group=()
    node_step_gpus=()
    failed='' ran='' whole_job='' busy_ports='' port=$((20000 + RANDOM % 10000))
    notes variables && variables_notes=("${found[@]}")
    notes bench && bench_notes=("${found[@]}")
    get repeat 1 && rounds=$value
    get device auto && device=$value
    out=${BENCHTUI_OUT:-runs/$(date +%Y%m%d-%H%M%S)-plain-$$}
    check_blocks
    find_nodes
    [[ $out == /* ]] || out=$PWD/$out
    [[ -z $(ls -A "$out" 2>/dev/null) ]] ||
        refuse "$out is not empty. Set BENCHTUI_OUT to a new folder."
    work=$out/.run-$$-$RANDOM
    mkdir -p "$work" "$out/procs" || refuse "cannot write to $out. Set BENCHTUI_OUT to another."
    trap 'rm -rf "$work"' EXIT
    probe_nodes
    # A second signal does not wait for a frozen node; each node still cleans up by itself.
    trap '[[ ! -e $work/stop ]] || exit 130; : >"$work/stop"' INT TERM HUP
    for ((round = 1; round <= rounds; round++)); do
        for at in "${bench_notes[@]}"; do
            [[ -e $work/stop ]] || run_benchmark "$at" "$round"
        done
    done
    echo "This ran without benchtui, so only exit codes were checked. Logs and metrics: $out/procs"
    [[ ! -e $work/stop ]] || exit 130
    [[ -n $ran ]] || echo "Nothing could run." >&2
    [[ -n $ran && -z $failed ]]
}
