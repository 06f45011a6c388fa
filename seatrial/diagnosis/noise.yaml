# What healthy jobs print. The patterns have the form that the head of signatures.yaml explains.

# Lines that look like errors and are not. No signature matches in them. A pattern with \n covers the lines it runs into.
harmless: |
  Unable to register cu\w+
  Unable to register \w+ factory
  Attempting to register factory for plugin
  computation placer already registered
  TF-TRT Warning
  dynamic library 'libnvinfer
  Unable to create TMPDIR
  Setting TMPDIR to /tmp
  couldn't chdir to .*going to /tmp instead
  'MessageFactory' object has no attribute 'GetPrototype'
  NCCL INFO .*(plugin|libnccl-|librccl-|libibverbs|libmlx5|retrying|Could not find)
  temporarily unable to accept job, sleeping and retrying
  could not open file to read NUMA node
  from LD_PRELOAD cannot be preloaded
  mca\W?.?base\W{0,2}.?component_\w+: .*ignored
  no version information available
  The caller indicates that this is not
  Allocator \S+ ran out of memory trying to allocate \S+( with freed_by_count\S+)?(\x20|\x20?\n)The caller indicates
  Local rendezvous is aborting with status: (OUT_OF_RANGE|CANCELLED)
  StartAbort Out.of.range
  Executor start aborting \(this does not indicate an error
  Failed to load image Python extension
  Can't initialize NVML
  pynvml.*(deprecated|not installed|No module)
  Warning\b.*pynvml
  Skipping mount
  can't cd to
  spank: .*Plugin file not found
  UCX ERROR inotify_add_watch
  UserWarning: CUDA initialization: Found no NVIDIA driver
  No module named .*(falling back|optional|disabled|skipping|ignor)
  PCIe Bus Error: severity=Corrected
  NCCL WARN .*(Failed to open libibverbs|falling back|Got async event\s*: (client rereg|GID table|port active))
  All attempts to get a Google authentication bearer token failed
  PMIX ERROR: \S+ in file \S*(gds_ds\d+_lock|dstore_(base|segment)|gds_base_fns|gds_shmem)
  srun: error: (ioctl\(TIOCGWINSZ|Not using a pseudo-terminal|WARNING:)
  Start cannot spawn child process
  NET/OFI (Only EFA provider is supported|Failed to query|Unable to find .*topology)
  libtensorflow_io\w*\.so
  mkdir -p failed for path .*matplotlib
  libibverbs: Warning
  \[LOG_CAT_\w+\]
  Error: coll_(hcoll|ucc)_module\.c
  cannot set terminal process group
  cannot find name for (group|user) ID
  ulimit: .*cannot modify limit
  ERROR: (Unable to locate a modulefile for \S+|Load of requirement \S+ failed)\n\s*Loading requirement:
  OSC UCX component priority set inside component query failed
  librdmacm: (Warning|Fatal)
  \d+ more process(es)? ha(s|ve) sent help message help-mpi-(btl|common|mtl)
  Set MCA parameter \S+ to 0 to see all
  Location:\s+\S*hwloc
  Error message:\s+failed to bind memory
  was unable to find any relevant network interfaces
  (slurmstepd\S*:|\d\]) error: .*(cgroup_instantiate|unable to (instanciate|add task|remove|create cgroup)|_cgroup_procs_check|_is_a_lwp|acct_gather|Failed to send MESSAGE_TASK_EXIT)
  srun: error: eio_handle_mainloop
  Unable to initialize backend '(tpu|tpu_driver|plugin)
  Unable to initialize backend 'rocm': (module|NOT_FOUND)
  libcupti\.so
  CUPTI_ERROR_INSUFFICIENT_PRIVILEGES
  CUPTI could not be loaded
  Error occurred when finalizing GeneratorDataset
  Plan failed with a cudnnException
  XLA is disabling parallel compilation
  oneDNN supports \w+ only on platforms
  Delay kernel timed out
  pip's dependency resolver does not currently
  Cause: module 'gast'
  Protobuf gencode version \S+ is (exactly one major version )?older
  (?=(?-i:WARNING))WARNING:(absl|tensorflow):.*\b(deprecated|legacy|runs slowly)\b
  (Deprecation|Future)Warning:
  Could not chdir to home
  Error changing the container working directory
  The client socket has failed to connect to \[\S+ \(errno: (97|99)
  The (client|server) socket cannot be initialized
  TORCHELASTIC_USE_AGENT_STORE is enabled so ignoring
  Failed to import jax_plugins:
  \bW\d{4} \S+ \d+ \S*convert_frame\.py:\d+\]
  _dynamo\.convert_frame: \[WARNING\]
  You are running multi-node training without SLURM handling
  Failed to establish connection to the \S*metrics exporter agent
  Running out of retries to initialize the metrics agent
  This won.t affect Ray
  Worker VllmWorkerProcess pid \d+ died, exit code: -15\b
  Cannot use FA version \d
  Failed to import Triton kernels
  gpuGetDeviceCount failed with code
  error: Unable to unlink domain socket
  _pmi2_kvs_get:key \[-NONEXIST-KEY\]
  NCCL WARN .*(Could not open kernel conf|Missing "\S+" from (kernel|environment)|NUMA auto balancing)
  network addresses of \S+ \d+\) cannot be retrieved \(gai error: -[259]
  hostname of the client socket cannot be retrieved
  Using the loopback address as fallback
  (?=(?-i:WARNING))WARNING: Unload of (super-)?sticky module
  (?=(?-i:INFO))INFO: .*(not found, will not be able|underlay of)
  Remapping Failure Occurred\s*: No
  ignoring ENOTSUP on setxattr
  Failed to (import|load) .*(optional|falling back)
  CUDA-aware support is disabled(.*\n.*cannot open shared object file){0,6}
  Failed to download \(trying next\):(\n.)?
  \bUCX (WARN|DIAG|INFO)\b
  init_one_device\] error obtaining device attributes
  WARNING: Retrying \(Retry\(total=[1-9]
  so we will re-download the data
  _pmi_alps_get_apid:
  _pmi_init:_pmi_alps_init returned
  Error while loading conda entry point
  NCCL WARN NET/OFI .*(Could not find (real path|\w+ symbol)|Error opening file: /sys)
  NCCL WARN NET/IB\s*: .*Got (non-fatal async|async (event|error)\s*: (communication est|LID change|P_Key|SM change))
  (\bslurmstepd\S*:|\d\]) error: .*(/sys/fs/cgroup|task_p_post_term|\bcgroup_\w+:|_remove_\w+:|(get|read).*energy|Cannot write to \S*oom_)
  OpenFabrics device
  (?=(?-i:INFO))INFO:\s+(Cleanup error|.*(squashfuse|gocryptfs|fuse-overlayfs|fakeroot))
  OpenBLAS WARNING
  Cause: .*\nTo silence this warning
  ERROR: \S+ cannot be loaded due to a conflict\.\n\s*HINT: Conflict with (\S+) is set in \S+ Loading \1 Loading requirement:
  (apptainer|singularity): (command )?not found\n(singularity|apptainer)\S* version \d
  Failed to initialize NumPy: No module named 'numpy'
  (\b|squared|absolute|percentage)Error: -?\d+\.\d+(e[-+]?\d+)?%?[\x20\t]*$
  \b(test|train|training|validation) Error:[\x20\t]*$
  \b(ECC|NVLink|double.bit|uncorrected|uncontained) errors?\s*[:=]\s*(0|N/A)[\x20\t]*$
  \b(installed|installing|registered|registering) (\w+ )?handlers? for .*SIGILL
  \b(if|when|unless|in case) (the|your|this|a) job (is|was|has been) pre-?empted
  OOMKilled\W{1,4}false
  infoROM is corrupted
  Unable to retrieve Nvlink information as all links are inActive
  cannot find -l(aio|cufile)\b(.*\n.*collect2: error)?
  libcufile\.so: undefined reference(.*\n.*collect2: error)?
  \btest\.[co]\b.*(error:|undefined reference|in function)(.*\n.*collect2: error)?
  \.triton/autotune\W{0,3}: No such file
  amdgpu\.ids: No such file
  \blib(E?GL|va) (error|warning)
  ALSA lib \S+:\d+:
  XDG_RUNTIME_DIR (is invalid or )?not set
  Results do not match the reference
  Results mismatch between different convolution algorithms
  Difference at \d+: \S+ (vs|expected)
  Trying algorithm .*is taking a while
  Very slow compile\?
  error during autotuning
  Exception \S+ for benchmark choice
  fatal: (not a git repo|No names found|detected dubious|no tag exactly|ambiguous argument 'HEAD|bad revision)
  Skipping import of cpp extensions
  Failed to (find|determine) (the )?(device )?NUMA
  Could not find (TensorRT|cuda drivers on your machine)
  Error\b.*\b(retrying|will retry) in \d
  srun: error: (spank|lua): .*(notice|warning)
  error: couldn't chdir to
  The port \d+ is (already )?in use.*(trying|will attempt)

# Lines in which a program says that it goes on. No survivable signature matches in them.
notices: |
  \b[a-z]+(?=(?-i:Warning))Warning: \S
  ^(?!(\S*\s)?\S*(Error|Exception):\s).*\b(?=(?-i:W))Warning\b\s?[:\]|-]
  \bwarnings\.warn\(
  \bNCCL INFO\b
  \b(will (be )?retr(y|ied)|retrying in|trying again)\b
  thrown while requesting .*\n.*Retry [1-4]/
  Error while downloading from .*\n.*Trying to resume download
  ^(?!(\S*\s)?\S*(Error|Exception):\s).*\b(falling back|falls? back to|continuing (without|anyway)|proceeding without|safely ignore|will be (disabled|ignored|skipped))
  \bnon-?fatal\b
  ^(?!(\S*\s)?\S*(Error|Exception):\s).*\b(defaulting to|reverting to|fall(ing)? ?back|ignoring|ignored|skipping|disabling|(using|use) .*instead|(can|may) be ignored|is harmless|this is (expected|normal|fine))\b
  NET/IB\s*: No (RDMA )?devices? found
  (\.bashrc|\.bash_profile|\.profile|\.zshrc|/etc/bashrc|/profile\.d/[\w.-]+):( line )?\d+:

# Lines of work going on, or done. `seatrial diagnose` passes over a survivable message that has these after it, unless
# it comes again or the program crashed.
progress: |
  \b(loss|accuracy|acc)'?\s?[:=]\s?\d
  \b(img|images|samples|tokens)/sec\b.*\d
  Avg bus bandwidth\s*: \d
  \b(training|job|run|test) (has |is |was )?(completed?|finished|passed|succeeded)( successfully)?\W{0,3}$
  (?<!not\s)\b(completed|finished) successfully
  State\W+(?=(?-i:COMPLETED))COMPLETED \(exit code 0
  \bHello,? (world|from|TensorFlow)\b.*(rank|process|TensorFlow|!)
  Successfully installed \w
  Using the latest cached version
  \bloss\s+\d+\.\d
  Trainer\.fit\W stopped: \Wmax_
  Process \d+ exits successfully
  \btrain_runtime\W{1,20}\d
  Application startup complete
  \bEpoch \d+: 100%
