# shellcheck shell=bash
# The options of `lab up` that make the cluster more like a centre's: --slurm, --user, --ssh, --cached-folder and
# --submit-filter.

tools=$(dirname "$self")/../.tools
user_id=4242

# ---- On the host

unpacked() { [[ -f $tools/$1/.ready ]] || die "$2 needs $1: run \`make .tools/$1/.ready\`"; }

check_centre_options() {
  [[ -z $release || $release =~ ^(24\.11|26\.05)$ ]] || die "--slurm takes 24.11 or 26.05, not $release"
  [[ -z $user || $user =~ ^[a-z][a-z0-9_-]{0,30}$ ]] || die "--user takes a name of small letters and digits, not $user"
  [[ -z $user ]] || ! getent passwd "$user" "$user_id" | grep -q . || die "--user: this machine has $user or uid $user_id"
  [[ -z $cache || $cache =~ ^[1-9][0-9]{0,3}$ ]] || die "--cached-folder takes 1 to 9999 seconds, not $cache"
  [[ -z $cache || -c /dev/fuse ]] || die "--cached-folder takes FUSE, and there is no /dev/fuse"
  [[ -z $release ]] || unpacked "slurm-$release" --slurm
  [[ -z $ssh ]] || unpacked openssh --ssh
  [[ -z $ssh || -x /usr/bin/ssh ]] || die "ssh is missing: install openssh-client"
  [[ -z $cache ]] || unpacked bindfs --cached-folder
}

configure_centre() {
  [[ -z $release ]] || ln -s "$(realpath "$tools/slurm-$release")" "$dir/etc/release"
  cp /etc/passwd /etc/group "$dir/etc"
  [[ -z $filter ]] || cp -- "$filter" "$dir/etc/slurm/job_submit.lua"
  [[ -z $filter ]] || echo JobSubmitPlugins=lua >>"$dir/etc/slurm/slurm.conf"
  [[ -z $user ]] || configure_user
  [[ -z $ssh ]] || configure_ssh
  [[ -n $cache ]] || return 0
  echo "$cache" >"$dir/etc/cache-seconds"
  ln -s "$(realpath "$tools/bindfs")" "$dir/etc/bindfs"
  mkdir -m 1777 "$dir/export" "$dir/scratch"
}

configure_user() {
  local checkout environment
  echo "$user" >"$dir/etc/user"
  echo "$user:*:$user_id:$user_id::$inside/home/$user:/bin/bash" >>"$dir/etc/passwd"
  echo "$user:x:$user_id:" >>"$dir/etc/group"
  mkdir "$dir/home"
  install -d -m 750 -o "$user_id" -g "$user_id" "$dir/home/$user"
  checkout=$(dirname "$self")/..
  for environment in "$checkout/.venv" "$stacks"/*; do
    [[ ! -f $environment/pyvenv.cfg ]] || shown+=("$environment" "$(sed -n 's/^home = //p' "$environment/pyvenv.cfg")/..")
  done
  realpath -e -- "$checkout" "${shown[@]}" | sort -u >"$dir/etc/shown"
}

configure_ssh() {
  local keys=$dir/ssh keygen=$tools/openssh/usr/bin/ssh-keygen
  mkdir "$keys"
  ln -s "$(realpath "$tools/openssh")" "$dir/etc/openssh"
  echo "sshd:*:$((user_id + 1)):65534::/run/sshd:/bin/false" >>"$dir/etc/passwd"
  "$keygen" -q -t ed25519 -N '' -f "$keys/host"
  "$keygen" -q -t ed25519 -N '' -f "$keys/root"
  [[ -z $user ]] || install -m 600 -o "$user_id" "$keys/root" "$keys/$user"
  echo "* $(<"$keys/host.pub")" >"$keys/known_hosts"
  cat >"$keys/sshd_config" <<CONF
HostKey $inside/ssh/host
AuthorizedKeysFile $inside/ssh/root.pub
AllowUsers root $user
AuthenticationMethods publickey
StrictModes no
UsePAM no
CONF
  cat >"$keys/ssh_config" <<CONF
IdentityFile $inside/ssh/%u
IdentitiesOnly yes
GlobalKnownHostsFile $inside/ssh/known_hosts
UserKnownHostsFile /dev/null
BatchMode yes
CONF
}

# A HOME that the user owns is kept, so that a test can give its jobs one of their own.
as_user() {
  local name home=$HOME
  name=$(cat "$dir/etc/user" 2>/dev/null) || die "the cluster in $dir has no ordinary user: start it with --user"
  [[ $(stat -c %u -- "$home" 2>/dev/null) == "$user_id" ]] || home=$inside/home/$name
  (($#)) || set -- bash -l
  run setpriv --reuid="$user_id" --regid="$user_id" --init-groups env HOME="$home" USER="$name" LOGNAME="$name" "$@"
}

# ---- Inside the cluster

mount_centre_files() {
  local file release plugins
  for file in passwd group; do mount --bind "$dir/etc/$file" "/etc/$file"; done
  # These are mounted under /run first, since the checkout's own path may not suit an ordinary user or a mount option.
  for file in openssh bindfs; do [[ ! -d $dir/etc/$file ]] || mount --mkdir --bind "$dir/etc/$file/" "/run/$file"; done
  if [[ -d $dir/etc/release ]]; then
    mount --mkdir --bind "$dir/etc/release/" "${release:=/run/slurm-release}"
    mount -t overlay -o "lowerdir=$release/usr:/usr" slurm /usr
    # Slurm must not find any plugin of the host's release.
    for plugins in "$release"/usr/lib/*/slurm-wlm; do mount --bind "$plugins" "${plugins#"$release"}"; done
  fi
  if [[ -d $dir/ssh ]]; then
    mkdir /run/sshd
    # Newer servers start helpers of their own from there.
    mount --bind /run/openssh/usr/lib/openssh /usr/lib/openssh
    mount --bind "$dir/ssh/ssh_config" /etc/ssh/ssh_config
  fi
  [[ ! -f $dir/etc/shown ]] || show_folders
}

outermost_closed_parent() {
  local path=$1 closed=
  while path=$(dirname "$path") && [[ $path != / ]]; do
    (($(stat -c 0%a "$path") & 1)) || closed=$path
  done
  echo "$closed"
}

# A folder that only root may enter, such as /root, is covered with an open one that holds just what is to be shown.
show_folders() {
  local path closed number hidden=()
  local -A covers=()
  while IFS= read -r path; do
    closed=$(outermost_closed_parent "$path")
    [[ -n $closed ]] || continue
    mount --mkdir --rbind "$path" "/run/shown/${#hidden[@]}"
    hidden+=("$path") covers[$closed]=1
  done <"$dir/etc/shown"
  for closed in "${!covers[@]}"; do mount -t tmpfs -o mode=755 cover "$closed"; done
  for number in "${!hidden[@]}"; do
    mkdir -p "${hidden[number]}"
    mount --rbind "/run/shown/$number" "${hidden[number]}"
  done
}

# The setting with which an unpacked program finds the libraries that were unpacked with it.
libraries_of() {
  local folders
  folders=$(printf %s: "/run/$1"/{,usr/}lib/*-linux-gnu)
  echo "LD_LIBRARY_PATH=${folders%:}"
}

# start_services HOST [ENTER...] starts what is not running there. Each host mounts the folder by itself, so each has
# its own cache of attributes and names, as the clients of NFS have.
start_services() {
  local host=$1 seconds
  shift
  if [[ -d $dir/export && $("$@" stat -f -c %T "$dir/scratch" 2>/dev/null) != fuse* ]]; then
    seconds=$(<"$dir/etc/cache-seconds")
    "$@" umount --lazy "$dir/scratch" 2>/dev/null || true
    "$@" env "$(libraries_of bindfs)" /run/bindfs/usr/bin/bindfs \
      -o "attr_timeout=$seconds,entry_timeout=$seconds,negative_timeout=$seconds" "$dir/export" "$dir/scratch"
  fi
  if [[ -d $dir/ssh ]] && ! identity "$(cat "$dir/pid/sshd-$host" 2>/dev/null || echo none)" >/dev/null; then
    "$@" env "$(libraries_of openssh)" /run/openssh/usr/sbin/sshd \
      -f "$dir/ssh/sshd_config" -o "PidFile=$dir/pid/sshd-$host" -E "$dir/log/sshd-$host.log"
  fi
}
