# --- Without benchtui: reading the notes, and finding and reaching the nodes.

refuse() { echo "${0##*/}: $*" >&2; exit 2; }

notes() { # KIND: sets `found` to where such notes start in the queue
    local at
    found=()
    for ((at = 0; at < ${#queue[@]}; at += 3 + queue[at + 2])); do
        if [[ ${queue[at]} == "$1" ]]; then found+=("$at"); fi
    done
}

recall() { # PLACE...: sets `words` to those of these notes
    local at
    words=()
    for at; do words+=("${queue[@]:at+3:queue[at + 2]}"); done
}

get() { # KEY [DEFAULT]: sets `values` to the key's values in `words`, and `value` to the last
    local word
    value=${2-} values=()
    for word in "${words[@]}"; do
        [[ $word != -- ]] || break
        if [[ $word == "$1="* ]]; then value=${word#*=} values+=("${word#*=}"); fi
    done
}

add_node() { # NAME VIA TARGET NOTE [CORES [HET GROUP]]
    node_name+=("$1") node_via+=("$2") node_target+=("$3") node_note+=("$4")
    node_cores+=("${5-}") node_group+=("${6-}")
}

add_allocated_node() { # HOST VIA [CORES [HET GROUP]]: adds it if it is wanted
    local at name
    for at in "${named[@]}"; do
        recall "$at"
        name=${words[0]}
        get address "$name"
        if [[ $name == "$1" || $value == "$1" || $name == "${1%%.*}"[.-][A-Za-z]* ]]; then
            if [[ $2 == srun ]]; then value=$1; fi
            add_node "$name" "$2" "$value" "$at" "${@:3}"
            return
        fi
    done
    if [[ -n $whole_job ]]; then add_node "$1" "$2" "$1" "$job_note" "${@:3}"; fi
}

find_slurm_nodes() { # [HET GROUP]
    local list=SLURM_JOB_NODELIST${1:+_HET_GROUP_$1} cpus=SLURM_JOB_CPUS_PER_NODE${1:+_HET_GROUP_$1}
    local rest=${!cpus} counts=() host n place=0 form='^,?([0-9]+)(\(x([0-9]+)\))?(.*)'
    while [[ $rest =~ $form ]]; do
        rest=${BASH_REMATCH[4]}
        for ((n = ${BASH_REMATCH[3]:-1}; n > 0; n--)); do counts+=("${BASH_REMATCH[1]}"); done
    done
    for host in $(scontrol show hostnames "${!list}"); do
        add_allocated_node "$host" srun "${counts[place++]:-1}" "${1-}"
    done
}

# A step that names no number may get only some of the job's GPUs on its node, or be refused.
count_slurm_gpus() {
    local job hosts gres host n total form='(^|,)gpu[^(,]*:([0-9]+)\((.*)'
    job=$(scontrol --details show job "$SLURM_JOB_ID")
    while read -r hosts gres; do
        total=0
        while [[ $gres =~ $form ]]; do
            total=$((total + BASH_REMATCH[2])) gres=${BASH_REMATCH[3]}
        done
        for host in $(scontrol show hostnames "$hosts"); do
            for n in "${!node_target[@]}"; do
                if [[ ${node_target[n]} == "$host" ]]; then node_step_gpus[n]=$total; fi
            done
        done
    done < <(sed -n 's/^ *Nodes=\([^ ]*\) CPU_IDs=.* GRES=/\1 /p' <<<"$job")
}

find_nodes() {
    local job=${SLURM_JOB_ID:-${PBS_NODEFILE:+${PBS_JOBID:-n/a}}} at group host here slots
    notes node && named=("${found[@]}")
    notes allocation && job_note=${found[0]-} && recall "${found[@]}"
    if [[ -n $job_note && -z $job ]]; then
        refuse "this script takes its nodes from a job, and is not in one. Use salloc or sbatch."
    fi
    get max_gpus && max_gpus=$value
    get job
    if [[ -n $job_note && $value != "$job" ]]; then whole_job=1; fi
    if [[ -n ${SLURM_HET_SIZE-} ]]; then
        for ((group = 0; group < SLURM_HET_SIZE; group++)); do find_slurm_nodes "$group"; done
    elif [[ -n ${SLURM_JOB_ID-} ]]; then
        find_slurm_nodes
    elif [[ -n $job ]]; then
        here=$(uname -n)
        while read -r host; do
            if [[ ${host%%.*} == "${here%%.*}" ]]; then value=local; else value=ssh; fi
            slots=$(grep -cxF "$host" "$PBS_NODEFILE") # one line says nothing about its cores
            add_allocated_node "$host" "$value" "$( ((slots > 1)) && echo "$slots")"
        done < <(awk 'NF && !seen[$1]++ { print $1 }' "$PBS_NODEFILE")
    else
        for at in "${named[@]}"; do
            recall "$at"
            get address "${words[0]}" && host=$value
            get via ssh && add_node "${words[0]}" "$value" "$host" "$at"
        done
    fi
    if [[ -z $whole_job ]] && ((${#node_name[@]} < ${#named[@]})); then
        refuse "job $job does not have all the nodes that this script names. Edit its node lines."
    fi
    ((${#node_name[@]})) || refuse "there are no nodes. Add a line such as: node gpu01 via=ssh"
    [[ -n ${SLURM_JOB_ID-} ]] || return 0
    if ((${SLURM_PROCID:-0} && (${#node_name[@]} > 1 || ${SLURM_LOCALID:-0}))); then
        echo "Task $SLURM_PROCID has nothing to do: task 0 runs on all the nodes." >&2 && exit 0
    fi
    count_slurm_gpus
}

bash_on() { # NODE: runs its standard input there
    local options=() pair
    case ${node_via[$1]} in
    local) "$BASH" --norc -s ;;
    srun)
        options=(--cpus-per-task="${node_cores[$1]}")
        if [[ -n ${node_group[$1]} ]]; then options+=(--het-group="${node_group[$1]}"); fi
        if ((node_step_gpus[$1])); then options+=(--gpus="${node_step_gpus[$1]}"); fi
        ( # srun reads these as options, but they describe the job's own tasks or another step.
            unset CUDA_VISIBLE_DEVICES SLURM_{DISTRIBUTION,EXCLUSIVE,LABELIO,NPROCS,UNBUFFEREDIO} \
                SLURM_{GRES,STD{IN,OUT,ERR}MODE} SRUN_{INPUT,OUTPUT,ERROR} \
                "${!SLURM_CPU_BIND@}" "${!SLURM_CPUS_PER_@}" "${!SLURM_GPU@}" \
                "${!SLURM_MEM_BIND@}" "${!SLURM_NTASKS@}" "${!SLURM_TRES_@}"
            exec srun --job-name=benchtui --overlap --export=ALL --mpi=none --cpu-bind=none \
                --nodes=1 --ntasks=1 --nodelist="${node_target[$1]}" "${options[@]}" bash --norc -s
        )
        ;;
    *)
        recall "${settings_notes[@]}" "${node_note[$1]}"
        for pair in ssh_config:-F user:-l port:-p key:-i; do
            get "${pair%:*}"
            if [[ -n $value ]]; then options+=("${pair#*:}" "$value"); fi
        done
        ssh -T -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=10 "${options[@]}" \
            -- "${node_target[$1]}" bash --norc -s
        ;;
    esac
}

print_activation() { # NODE: local processes and srun's inherit it; ssh passes on nothing
    [[ ${node_via[$1]} == ssh ]] || return 0
    declare -f add_folders find_module_command load_modules activate
    echo 'activate </dev/null >&2'
}

# Sets each node's GPUs as LABEL=ID, its cores by NUMA node, its address and its busy ports.
probe_nodes() {
    local n kind text gpu allowed
    for n in "${!node_name[@]}"; do
        text=$(print_activation "$n" && declare -f expand_cores describe_node)
        bash_on "$n" <<<"$text; describe_node ${node_cores[n]}" >"$work/$n" &
    done
    wait
    for n in "${!node_name[@]}"; do
        recall "${node_note[n]}"
        get picked_gpus && allowed=("${values[@]}")
        node_gpus[n]='' node_numa[n]='' node_host[n]='' node_hides[n]=''
        while read -r kind text; do
            case ${kind##*benchtui:} in
            host)
                get address "$text"
                if [[ $value =~ ^(localhost|127\.) ]]; then value=$text; fi
                node_host[n]=$value
                ;;
            numa) node_numa[n]+=" $text" ;;
            ports) busy_ports+=" $text " ;;
            installed) node_hides[n]=1 ;;
            gpu)
                gpu=${text%%[.=]*}
                [[ $device != cpu ]] || continue
                ((${#allowed[@]} == 0)) || [[ " ${allowed[*]} " == *" $gpu "* ]] || continue
                if [[ -r ${PBS_GPUFILE-} ]]; then
                    grep -qxF "${node_target[n]}-gpu$gpu" "$PBS_GPUFILE" || continue
                fi
                read -ra values <<<"${node_gpus[n]}"
                ((${#values[@]} >= ${max_gpus:-9999})) || node_gpus[n]+=" gpu$text"
                ;;
            esac
        done < <(grep -a benchtui: "$work/$n")
        if [[ -z ${node_host[n]} ]]; then
            echo "cannot reach ${node_name[n]}; its processes will fail" >&2
            node_numa[n]=0 failed=1
        elif [[ $device == cuda && -z ${node_gpus[n]} ]]; then
            echo "${node_name[n]} shows no GPU, and device=cuda; its processes will fail" >&2
            node_host[n]='' failed=1
        elif ((${#allowed[@]} == 0)) && exceeds_pbs_share "$n"; then
            echo "${node_name[n]} shows more GPUs than the job has here, and PBS does not tell" \
                "which are the job's. Give it picked_gpus; its processes will fail" >&2
            node_host[n]='' failed=1
        fi
    done
}

exceeds_pbs_share() { # NODE
    local ours shown
    [[ -z ${SLURM_JOB_ID-}${PBS_GPUFILE-} && -n ${PBS_NODEFILE-} ]] || return 1
    [[ -n ${CUDA_VISIBLE_DEVICES+set} ]] || return 1
    IFS=, read -ra ours <<<"$CUDA_VISIBLE_DEVICES"
    read -ra shown <<<"${node_gpus[$1]}"
    ((${#shown[@]} > ${#ours[@]}))
}
