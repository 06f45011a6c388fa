# shellcheck shell=bash
# The practice cluster's configuration files. `lab up` reads this, once it has its options.

write_hosts() {
  local i
  echo "127.0.0.1 localhost"
  echo "10.77.0.254 login"
  for ((i = 1; i <= nodes; i++)); do echo "10.77.0.$i n$i"; done
  for ((i = 1; i <= gpu_nodes; i++)); do echo "10.77.0.$((nodes + i)) g$i"; done
}

write_slurm_conf() {
  cat <<CONF
ClusterName=lab
SlurmctldHost=login
SlurmUser=root
StateSaveLocation=$inside/state
SlurmctldPidFile=$inside/pid/slurmctld
SlurmctldLogFile=$inside/log/slurmctld.log
SlurmdPidFile=$inside/pid/%n
SlurmdLogFile=$inside/log/%n.log
SlurmdSpoolDir=$inside/nodes/%n/spool
# PMIx keeps a step's files here, and two nodes must not see each other's.
TmpFS=$inside/nodes/%n/tmp
# A line for each job that has ended, with or without accounting.
JobCompType=jobcomp/filetxt
JobCompLoc=$inside/log/jobs.log
MailProg=/bin/true
MpiDefault=$([[ $release == 26.05 ]] && echo none || echo pmix)
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
# Believe the sizes below, whatever the machine has.
SlurmdParameters=config_overrides
# With 2, Slurm 26.05 takes a crashed node back before anybody has seen it down.
ReturnToService=$([[ $release == 26.05 ]] && echo 1 || echo 2)
KillWait=2
ScronParameters=enable
GresTypes=gpu
CONF
  [[ -z $accounting ]] || cat <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
CONF
  ((nodes == 0)) || cat <<CONF
NodeName=n[1-$nodes] CPUs=$cpus RealMemory=64000 Features=cpu
PartitionName=cpu Nodes=n[1-$nodes] MaxTime=60 Default=YES
CONF
  ((gpu_nodes == 0)) || cat <<CONF
NodeName=g[1-$gpu_nodes] CPUs=$cpus RealMemory=64000 Features=gpu Gres=gpu:$gpus
PartitionName=gpu Nodes=g[1-$gpu_nodes] MaxTime=60 Default=$( ((nodes)) && echo NO || echo YES)
CONF
  cat "$conf"
}

write_slurmdbd_conf() {
  cat <<CONF
DbdHost=login
SlurmUser=root
PidFile=$inside/pid/slurmdbd
LogFile=$inside/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
CONF
}

# Slurm hands out whatever device files it is given, and sets CUDA_VISIBLE_DEVICES as it would for real ones.
write_gres_conf() {
  local i
  ((gpu_nodes)) || return 0
  for ((i = 0; i < ${gpus#*:}; i++)); do
    ln -s /dev/null "$dir/dev/gpu$i"
    echo "NodeName=g[1-$gpu_nodes] Name=gpu Type=${gpus%:*} File=$inside/dev/gpu$i"
  done
}

write_open_mpi_conf() {
  cat <<CONF
# Ranks spin while they wait, and here they all share the machine's few cores.
mpi_yield_when_idle = 1
hwloc_base_binding_policy = none
pml = ob1
btl = self,vader,tcp
btl_vader_single_copy_mechanism = none
# Each node has its own. In /tmp, the same job number in two clusters would collide.
orte_tmpdir_base = /dev/shm
CONF
}

write_profile() {
  local name command
  echo "export MODULEPATH=$inside/modules OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
  # All nodes share a few cores, on which OpenMP's threads would spin while they wait for each other.
  echo "export OMP_WAIT_POLICY=PASSIVE"
  # Some processors need these for numpy's OpenBLAS to compute correctly, and the nodes have the host's processor.
  for name in "${!OPENBLAS_@}"; do printf 'export %s=%q\n' "$name" "${!name}"; done
  if [[ -n $tcl_modules ]]; then
    command=$(printf %q "$(compgen -G "$tcl_modules/usr/lib/*/modulecmd.tcl")")
    echo "unset BASH_ENV; unset -f ml"
    echo "module() { eval \"\$(tclsh $command bash \"\$@\")\"; }"
  else
    # Without its cache Lmod sees a new modulefile at once, and writes nothing to the home folder.
    echo "export LMOD_IGNORE_CACHE=1 LMOD_SHORT_TIME=86400"
    echo '[ -z "${BASH_VERSION:-}" ] || . /usr/share/lmod/lmod/init/bash'
  fi
}

version_in() { compgen -G "$1/lib/python*/site-packages/$2-*.dist-info" | sed -E 's/.*-([0-9]+\.[0-9]+)[^-]*.dist-info$/\1/'; }

add_module() {
  mkdir -p "$dir/modules/$(dirname "$1")"
  printf '%s\n' '#%Module' "${@:2}" >"$dir/modules/$1"
}

add_modules() {
  local stack path version horovod
  for stack in "$stacks"/*/bin; do
    [[ -d $stack ]] || continue
    stack=$(realpath "$stack/..")
    path="prepend-path PATH {$stack/bin}"
    if version=$(version_in "$stack" torch); then add_module "pytorch/$version" "$path"; fi
    if version=$(version_in "$stack" jax); then add_module "jax/$version" "$path"; fi
    version=$(version_in "$stack" tensorflow_cpu || version_in "$stack" tensorflow) || continue
    add_module "tensorflow/$version" "$path"
    horovod=$(version_in "$stack" horovod) || continue
    add_module "horovod/$horovod" "module load tensorflow/$version"
    add_module tensorflow/.version "set ModulesVersion $version"
  done
}

configure() {
  write_hosts >"$dir/etc/hosts"
  seq "$((rails - 1))" >"$dir/etc/rails"
  write_slurm_conf >"$dir/etc/slurm/slurm.conf"
  write_gres_conf >"$dir/etc/slurm/gres.conf"
  [[ -z $accounting ]] || (umask 077 && write_slurmdbd_conf >"$dir/etc/slurm/slurmdbd.conf")
  write_open_mpi_conf >"$dir/etc/openmpi.conf"
  write_profile >"$dir/etc/profile.d/modules.sh"
  add_modules
}
