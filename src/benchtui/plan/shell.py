"""The bash that starts one process on a node. The agent and the exported scripts share it."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence

from benchtui.cluster.model import Node
from benchtui.plan.model import Environment

# `launch` reads bt_launcher_python, bt_python_name, bt_python, bt_setup and bt_wrap.
FUNCTIONS = r"""# Put those folders of a search path that are not yet on it in front.
add_folders() { # VARIABLE FOLDERS
    local bt_folders bt_folder bt_new=''
    IFS=: read -ra bt_folders <<<"$2"
    for bt_folder in "${bt_folders[@]}"; do
        [[ -z $bt_folder || :${!1-}: == *":$bt_folder:"* ]] || bt_new+=:$bt_folder
    done
    [[ -z $bt_new ]] || export "$1=${bt_new#:}${!1:+:${!1}}"
}

# Only login shells are sure to have `module`.
find_module_command() {
    local bt_init
    for bt_init in "${MODULESHOME:-/nowhere}/init/bash" /etc/profile.d/{z00_lmod,lmod,modules}.sh \
        /usr/share/{lmod/lmod,modules,Modules}/init/bash; do
        if type module &>/dev/null; then return; fi
        # shellcheck source=/dev/null
        if [[ -r $bt_init ]]; then source "$bt_init"; fi
    done
}

load_modules() { # MODULE...
    local bt_module
    for bt_module; do
        [[ :${LOADEDMODULES-}: != *":$bt_module:"* ]] || continue
        find_module_command
        module load "$bt_module" || echo "benchtui: cannot load the module $bt_module here" >&2
    done
}

# Run the setup lines, then become the command. A first word `python` is the node's Python.
launch() { # COMMAND...
    local bt_command=("$@") bt_word=${bt_python/#\~\//$HOME/} bt_depth=${#FUNCNAME[@]}
    local bt_line bt_found bt_before bt_before3 bt_gpus=${CUDA_VISIBLE_DEVICES-none}
    set -- # a sourced file would take the command for its own arguments
    if [[ $bt_word == */* ]]; then
        PATH=${bt_word%/*}:$PATH
    elif [[ -z $bt_word && -x $bt_launcher_python ]]; then
        bt_word=$bt_python_name PATH=${bt_launcher_python%/*}:$PATH
    fi
    if ((${#bt_setup[@]})); then
        bt_before=$(type -P python) bt_before3=$(type -P python3)
        if [[ ${bt_setup[*]} =~ (^|[^[:alnum:]])(module|ml|source|\.)[[:space:]] ]]; then
            find_module_command
        fi
        trap 'bt_found=$?; if ((${#FUNCNAME[@]} == $bt_depth)); then
            echo "benchtui: this setup line failed: $bt_line" >&2; exit "$bt_found"; fi' ERR
        for bt_line in "${bt_setup[@]}"; do eval "$bt_line"; done
        trap - ERR
        set +eu
        bt_found=${CUDA_VISIBLE_DEVICES-all}
        for bt_line in ${bt_found//,/ }; do # they may narrow its GPUs, but not reach for others
            [[ $bt_gpus != none && ,$bt_gpus,-1, != *",$bt_line,"* ]] || continue
            echo "benchtui: setup changed CUDA_VISIBLE_DEVICES; it is '$bt_gpus' again" >&2
            export CUDA_VISIBLE_DEVICES=$bt_gpus
            break
        done
        if [[ -z $bt_python && $(type -P python) != "$bt_before" ]]; then
            bt_word=python
        elif [[ -z $bt_python && $(type -P python3) != "$bt_before3" ]]; then
            bt_word=python3
        elif [[ -n $bt_python ]] && bt_found=$(type -P "$bt_word"); then
            PATH=${bt_found%/*}:$PATH
        fi
    fi
    if [[ ${bt_command[0]} == python ]]; then bt_command[0]=${bt_word:-python3}; fi
    set -- "${bt_wrap[@]}" "${bt_command[@]}"
    if [[ $1 != */* || ! -e $1 ]] && ! type -P -- "$1" >/dev/null; then
        echo "benchtui: $1: not found on this node" >&2
        exit 127
    fi
    exec -- "$@"
}
"""


def is_search_path(name: str) -> bool:
    return name.endswith("PATH") and not name.startswith("NCCL_")


def activation(environment: Environment, without: Collection[str] = ()) -> list[str]:
    """Lines that restate what the user had activated; they need FUNCTIONS."""
    variables = {k: v for k, v in environment.variables.items() if k not in without}
    lines = []
    if environment.modules:
        if folders := variables.pop("MODULEPATH", None):
            lines += ["find_module_command", f"add_folders MODULEPATH {shlex.quote(folders)}"]
        lines.append(f"load_modules {shlex.join(environment.modules)}")
    for name, value in variables.items():
        form = "add_folders {} {}" if is_search_path(name) else "export {}={}"
        lines.append(form.format(name, shlex.quote(value)))
    return lines


def launch_script(
    environment: Environment,
    node: Node,
    *,
    setup: Sequence[str] = (),
    wrap: Sequence[str] = (),
    planned: Collection[str] = (),
) -> str:
    """A script for `bash -c`, whose arguments are the command.

    `setup` is the entry's own, and `planned` names the variables that the process is given.
    """
    # Local processes and srun's inherit the launcher's environment; ssh passes on nothing.
    restated = activation(environment, planned) if node.via == "ssh" else []
    if restated and planned and environment.modules:  # which must not undo the planned variables
        keep = f"bt_planned=$(declare -p {shlex.join(planned)})"
        restated = [keep, *restated, 'eval "$bt_planned"']
    lines = [
        FUNCTIONS,
        *restated,
        f"bt_launcher_python={shlex.quote(environment.launcher_python)}",
        f"bt_python_name={shlex.quote(environment.python_name)}",
        f"bt_python={shlex.quote(environment.python or node.python or '')}",
        _array("bt_setup", (*environment.setup, *node.setup, *setup)),
        _array("bt_wrap", wrap),
        'launch "$@"',
    ]
    return "\n".join(lines)


def _array(name: str, words: Iterable[str]) -> str:
    return f"{name}=({shlex.join(words)})"
