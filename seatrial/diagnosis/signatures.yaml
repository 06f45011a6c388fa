# Every cause: what it means, what to do, and the messages that show it. `make causes` rewrites docs/causes.md from this.
#
# A signature is one kind of message:
#   says      the summary. {name} is a field of the pattern, {name|words} one that some patterns lack. Where the pattern
#             gives no field, the message itself is appended.
#   match     patterns, one a line; any will do.
#   given     one of these must also be somewhere in the log.
#   unless    none of these may be anywhere in the log.
#   survivable  true for words that healthy runs print too. They do not count in a warning, nor in one of the `notices`
#             of noise.yaml, and later progress or a later exception can outweigh them.
#   advice    in place of the cause's own.
#   strength  the strongest signature in a log wins, and among equals the earliest:
#               decisive  explains whatever else went wrong
#               error     ends a program, and has one meaning (the default)
#               ending    the scheduler stopped the job, maybe while it hung on an error
#               symptom   ends a program, but an error may say why
#               echo      what ranks say when another has gone; loses to any earlier error, even an unknown one
#               warning   the program goes on; in a job it counts only where it explains a missing GPU
#               clue      normal on a CPU node; never counts without a GPU having been expected
# A cause's `advice` must fit any job. `in_a_check` is added for a job of Seatrial's own, and may speak of the site file.
# `tools` has advice that takes the place of any other if the message matches that tool's `seen`.
# `explained_by` lists the causes that are the root of this one when the log shows both.
# `about` has subjects that belong to this cause alone. `seatrial diagnose` looks for them in a log's last error lines
# when no signature fits. A check's verdict never rests on them.
#
# A pattern is a regular expression that ignores case, with four short forms:
#   a space   any run of white space, or a line end and the next line's rank label (so write \s inside brackets)
#   .*        up to 240 characters of the line
#   ...       up to 600 characters of any lines
#   <name>    a word, version or path, kept as a field
# A leading ^ allows for a rank label too.
# `*` and `+` repeat at most 300 times, and a match covers at most 1,000 bytes on either side of its longest word.
# It needs a word of three letters or more outside all brackets, or in each branch of a group: logs are searched for
# that first. `:` and `_` count as letters.

# An exception. A survivable message before the first one counts only if it can explain that exception.
exceptions: |
  \B(?=(?-i:E))(Error:|Exception:) \S

causes:
  module-missing:
    means: A module does not exist on the node, or its modulefile is broken.
    advice: >-
      Run `module spider NAME` or `module avail NAME` on that node. Reinstall the module, or correct its name. If it
      lives in a private tree, check that MODULEPATH has that tree in the job.
    in_a_check: The name is under the stack's `modules`, and `pass_env` can pass MODULEPATH on.
    tools:
      - name: Spack
        seen: 'spack|matches no installed'
        advice: >-
          Run `spack find NAME` on that node. Install the package, or correct the spec or the Spack environment.
    about: |
      \bmodulefile(?! for)|\bLmod\b(?!/)|modulecmd|MODULEPATH|\bmodule (load|use|add)\b
    signatures:
      - says: "{module|a module} is not installed"
        match: |
          following module\(s\) are unknown:\s*["']?<module>
          module\(s\) are unknown
          Unable to locate a modulefile for (?!\S+ Loading requirement)['"`]?<module>
          Unable to find:\s*"<module>"
          Lmod has detected the following error:\s*Unable to find
          Failed to find the following module\(s\):\s*"?<module>
          could not find any of the following modules\s*:\s*"?<module>
          User module collection: "<module>" does not exist
          MODULEPATH is not set
          No module path defined
          Module ['"]<module>['"] (not found|does not exist)
          Please check the spelling or version number\. Also try "module spider
          Error: No package matches .*spack
          Error: Spec '<module>' matches no installed packages
          Collection \S+ cannot be found
          Unable to locate a default version for '<module>
          module --ignore.cache load "<module>
          Invalid modulename '<module>
          ModuleCmd_Use\S* Directory '<module>' not found
          ^ERROR: Directory '<module>' not found
          following module\(s\) are illegal
          Module "<module>" must be loaded with the version specified
          Failed to inherit: <module>
      - says: the modulefile of {module|a module} is broken
        advice: Correct the modulefile, or its permissions. `module show NAME` repeats the error.
        match: |
          Unable to load module because of error when evaluating modulefile:\s*<module>
          Lmod has detected the following error:.*(not found|does not exist|not available)
          Unable to load module(\(s\))?:\s*<module>
          Unable to load module because of error
          Infinite Load Loop detected for module: "<module>
          Magic cookie '#%Module' missing
          Module ERROR: (invalid command|can't read|couldn't|wrong #|missing close)
          Lmod has detected the following error:.*Syntax error in file
          ERROR: Access to module '?<module>'? is denied
          ERROR: Permission denied on '<module>
          ERROR:102: Tcl command execution failed: (?!conflict|prereq)
          Error found in sourcing script
          The module (table stored in the environment|collection file) is corrupt
      - says: the shell has no module command
        survivable: true
        advice: Start the script with `#!/bin/bash -l`, or source the module system's init file before the first load.
        match: |
          \bmodule: (command )?not found
          \bml: command not found
          command not found: module\b
          /(lmod|modulecmd(\.tcl)?)"?: No such file or directory
          execve\(\): (module|ml): No such file
          No such file or directory: '(module|modulecmd)'
          error importing function definition for \W(BASH_FUNC_)?(module|ml)\b
          /(profile\.d/(modules|lmod|z00_lmod)\.sh|(modules?|lmod)/init/\w+): No such file
          /libexec/lmod:\d+: module '\w+' not found

  module-conflict:
    means: The modules exist, but cannot be loaded together or in this order.
    advice: >-
      Load the parent modules first, and only one of each family. `module spider NAME` lists what a module needs. Start
      with `module purge` if a default module is in the way.
    in_a_check: >-
      `purge` on the stack does that.
    signatures:
      - says: "{module|a module} conflicts with {other|one that is loaded}"
        match: |
          Cannot load module "<module>" because these module\(s\) are loaded:\s*<other>
          Cannot load module "<module>" because
          because these module\(s\) are loaded
          Module '<module>' conflicts with the currently loaded module\(s\) '<other>
          conflicts with the currently loaded module
          Loading <module>\s+ERROR: \S+ cannot be loaded due to a conflict...module unload <other>
          (?P<module>\S{1,99}/\S{1,99}) cannot be loaded due to a conflict
          cannot be loaded due to a conflict
          Conflicting '?<other>'? is (loading|loaded)
          Unload of conflicting '?<other>'? failed
          Tcl command execution failed: conflict <other>
          You can only have one \S+ module loaded at a time...You already have <other> loaded
          You can only have one \S+ module loaded at a time
          A different version of the '<module>' module is already loaded
          Your site prevents the automatic swapping of modules with same name
          Module already loaded with a different
          Swap failed: "<other>" is not loaded
          Cannot load module .*(conflict|is (already )?loaded)
          Unload of dependent \S+ failed
          Reload of dependent \S+ failed
          ERROR: Unload of (super-)?sticky module (skipped|failed)
          The module collection .*(has changed|must be rebuilt)
          One or more modules in your \S+ collection have changed
          HINT: Might try "module unload <other>
          (Unload|Load) of switched-(off|on) \S+ failed
          ERROR: Variant \S+ is already loaded
          attempted to load \S+ while "?<other>"? was already loaded
          Module '<other>' is currently not loaded
          You must explicitly unload the loaded version of "<other>
      - says: "{module|a module} needs {other|another module} to be loaded first"
        match: |
          exist but cannot be loaded as requested:\s*"<module>
          exist but cannot be loaded
          Cannot load module "<module>" without these module\(s\) loaded:\s*<other>
          without these module\(s\) loaded
          Cannot load module "<module>"\. At least one of these module\(s\) must be loaded:\s*<other>
          one of these module\(s\) must be loaded
          Module '<module>' depends on one of the module\(s\) '<other>
          cannot be loaded due to missing prereq...loaded first:\s*<other>
          cannot be loaded due to missing prereq
          cannot be unloaded due to a prereq
          Tcl command execution failed: prereq <other>
          "module spider <module>" to see how to load the module
          the following modules? must be loaded first:\s*<other>
      - says: the requirement {other} could not be loaded
        strength: symptom
        match: |
          Load of requirement '?<other>'? failed(?! Loading requirement)
          Requirement '?<other>'? is not loaded
      - says: "{module} was replaced by {other}"
        strength: clue
        match: |
          Lmod is automatically replacing "<module>" with "<other>"
          reloaded with a version change:\s*1\) <module> => <other>

  python-package-missing:
    means: Python, its environment, or a package in it is not there.
    advice: >-
      Check which Python the job got, in the evidence or with `command -v python3` after the loads. Install the package
      for that Python, or load the module or activate the environment that has it.
    in_a_check: These are the stack's `modules`, `venv` and `conda`.
    explained_by: module-missing module-conflict
    about: |
      \b(conda|mamba|virtualenv|venv)\b(?![/-]).*(activat|environment|prefix)|Conda\w*Error
      \bpip3? install\b|is not installed
    signatures:
      - says: Python cannot find {package|a package}
        survivable: true
        unless: No module named 'numpy\.(_core|core\._)
        match: |
          (Error|python[\d.]*): No module named ['"]?<package>
          DistributionNotFound: The '<package>
          ^No module named ['"]?<package>
          PackageNotFoundError: (No package metadata was found for )?<package>
          ModuleNotFoundError: \S
          Error while finding module spec
          ^ERROR\S*\s?No module named ['"]?<package>
          cannot import name '\w+' from '(?P<package>tensorflow|torch|horovod)' \(unknown location\)
          No matching distribution found for <package>
          PackagesNotFoundError: The following packages
      - says: the Python environment could not be activated
        survivable: true
        advice: >-
          Check that the environment exists and that the node can read it. For conda, load the module that provides it
          or source its etc/profile.d/conda.sh; `conda init` does not help in a job.
        match: |
          Run '(conda|mamba) init' before
          Your shell has not been properly configured to use '(conda|mamba)
          Shell not initialized
          running as a subprocess and can't modify the parent shell
          EnvironmentNameNotFound
          EnvironmentLocationNotFound
          Could not find conda environment
          Not a conda environment
          Cannot activate, prefix does not exist
          \bactivate: (No such file or directory|file not found)
          /conda\.sh: No such file
          CondaEnvironmentError
          Could not find environment:
          No prefix found at
          pyenv: version \S+ is not installed
          /activate\S*: .*No such file
          No command '(conda|mamba) (de)?activate'
          conda\S*: error: argument \w+: invalid choice: 'activate'
          restart your shell after running 'conda init'
          DirectoryNotACondaEnvironmentError
      - says: "{program} cannot start, because the Python that its first line names is missing"
        advice: The environment was moved, or built elsewhere. Reinstall PyTorch in place, or correct that line.
        match: |
          (?P<program>\S*torchrun): (\S+ bad interpreter|cannot execute: required file not found)
      - says: "{program|the program} is not on the PATH"
        survivable: true
        match: |
          \b(?P<program>python[\d.]*|conda|mamba|micromamba|horovodrun|torchrun|deepspeed|accelerate|pip3?|uv|pixi|poetry): (command )?not found
          (execve\(\)|env): \W{0,3}(?P<program>\S*(python[\d.]*|horovodrun|torchrun))\W{0,3}: No such file or directory
          bash: (line \d+: )?(?P<program>\S*/torchrun): No such file or directory
          /bin/(?P<program>python[\d.]*): (bad interpreter: )?No such file or directory
          exec: "(?P<program>python[\d.]*)": executable file not found
          command '?(?P<program>python[\d.]*|conda|horovodrun|torchrun)'? not found
          command not found: (?P<program>python[\d.]*|conda|horovodrun|torchrun)\b
          No such file or directory: '(?P<program>\S*\b(python[\d.]*|conda|horovodrun|torchrun))'$
          (?P<program>\S*python[\d.]*): (bad interpreter|cannot execute: required file not found)
      - says: a package that is needed is not installed
        survivable: true
        strength: symptom
        match: |
          Error: .*(is not installed|Please install|is required).*pip install
          ImportError: .*(requires the \S+ (library|package|module)|Missing optional dependency|not installed|Please install|You (must|need to) install)
          At least one of TensorFlow 2\.0 or PyTorch should be installed
          Error: .*\b(requires|needs) (the )?\S+ (\w+ )?to be installed
          ImportError: .*\brequires .*pip install
      - says: Python cannot find its own library
        advice: Load the module of the Python that the environment was made with, and unset PYTHONHOME.
        match: |
          error while loading shared libraries: libpython
          Fatal Python error: (init_fs_encoding|Py_Initialize|initfsencoding|Failed to import encodings)
          Consider setting \$PYTHONHOME to \S+ Fatal
          No module named '?encodings

  version-mismatch:
    means: >-
      A package is not at the version that the site file or its module's name promises, came from `~/.local`, differs
      between ranks, or does not fit another package.
    advice: >-
      Look at the path that the package was imported from, and run `pip check`. Correct the modulefile or the
      environment. PYTHONNOUSERSITE=1 keeps the packages in ~/.local out.
    in_a_check: If the change was meant, correct the version under `packages`.
    signatures:
      - says: a package is installed at a version that another refuses
        strength: symptom
        match: |
          pkg_resources\.(Contextual)?VersionConflict
          ImportError: .*is required for a normal functioning of this module, but found
          ImportError: .*requires (TensorFlow|PyTorch|torch|numpy) (version )?(>=|\d)
          Error: .*\b(requires?|needs?) \W?(python|pytorch|torch|transformers|accelerate|deepspeed|jax|jaxlib|triton|peft)\W{0,2}(version )?\s?(>=|==|\d+\.\d)
          Error: .*(upgrade|update) (torch|PyTorch|transformers|jax) to (at least|version|v?\d)
          requires a different Python: \S+ not in
          Error: .*\b(requires?|needs?) \W?(bitsandbytes|datasets|diffusers|tokenizers|torchao|trl|vllm|flash.attn)\W{0,2}(version )?\s?(>=|==|\d+\.\d)
          Error: .*(is only (available|supported) (in|from|with)|You need|Please (upgrade|update) to) \W?(pytorch|torch|transformers|accelerate|deepspeed)\W{0,2}(version )?\s?(>=|v?\d+\.\d)
      - says: the installed {package} lacks a name that the code expects
        strength: symptom
        survivable: true
        advice: &other_release >-
          The code was written for another release of that package. Install the release that it asks for; `pip check`
          may name it. Also look for a second copy in ~/.local.
        unless: |
          partially initialized module
        match: |
          ImportError: cannot import name '\w+' from '(?P<package>(?!(tf_)?keras|tensorflow|numpy|google)\w+)[\w.]*' \(\S*-packages/
          module '(?P<package>torch|torchvision|torchaudio|jax|jaxlib|flax|optax|triton|transformers|accelerate|deepspeed|lightning|pytorch_lightning|scipy)[\w.]*' has no attribute '(?!__version__)
          AttributeError: (?P<package>jax)[\w.]* was (removed|deprecated) in JAX
      - says: PyTorch was built without {backend}
        advice: >-
          Install a build of PyTorch that has this backend, or choose one that it has. A CPU build has no NCCL, and MPI
          needs a build from source.
        match: |
          Distributed package doesn't have <backend> built in
      - says: the installed Transformers does not know the model type {model}
        advice: >-
          Install a newer Transformers. If the model brings its own code, import that first, or pass
          `trust_remote_code=True`.
        survivable: true
        match: |
          has model type `?<model>`? but Transformers does not recognize
      - says: the installed {package} lacks the module {module}
        # Python names the first part of a module's name that it cannot find, so the package itself is there.
        strength: decisive
        survivable: true
        advice: *other_release
        match: |
          ModuleNotFoundError: No module named '(?P<module>(?P<package>torch|torchvision|torchaudio|jax|transformers|diffusers|huggingface_hub|accelerate|deepspeed|triton|pytorch_lightning)\.(?!_C\b)[\w.]+)'(?!;)
      - says: the installed {name} does not take the argument {argument}
        strength: symptom
        survivable: true
        advice: *other_release
        match: |
          TypeError: (?P<name>Accelerator|\w*TrainingArguments|(SFT|DPO|GRPO|PPO|Seq2Seq)\w+)\.\w+\(\) got an unexpected keyword argument '<argument>'

  abi-mismatch:
    means: A binary was built against another version of a library than the one it finds at run time.
    advice: >-
      Run `ldd` on the file in the evidence, with the job's modules loaded, to see which copy it finds. Put the right
      library first on LD_LIBRARY_PATH, or rebuild the package against what is installed.
    tools:
      - name: A PyTorch extension
        seen: 'undefined symbol: _ZNK?\d?(c10|at|torch)|torch(vision|audio)|custom C\+\+ ops'
        advice: >-
          The extension was built for another PyTorch. Install the release that belongs to this PyTorch, or rebuild it
          with `pip install --no-build-isolation --no-cache-dir`.
      - name: NVIDIA's libraries
        seen: 'undefined symbol: _*(nvJitLink|nccl|cublas|cuda|cupti)'
        advice: >-
          A CUDA or NCCL library of another release comes first on LD_LIBRARY_PATH. A framework from pip brings its
          own, so unload the CUDA and NCCL modules, or load those that it was built for.
      - name: JAX
        seen: 'jaxlib|PJRT'
        advice: Install jax, jaxlib and the CUDA or ROCm plugin in one command, so that they are of one release.
    about: |
      \b(GLIBC|GLIBCXX|CXXABI)_\d|libstdc\+\+|\bABI\b|binary incompatib|\bsymbol\b.*\.so\b|\.so\b.*\bsymbol\b
      \b(numpy|protobuf)\b(?!/).*\b(version|compiled|built|compatib\w*|upgrade|downgrade)\b|\bprotoc\b
    signatures:
      - says: a package built for another NumPy cannot run with NumPy {version|as installed}
        advice: Install the NumPy that the package was built for (often `numpy<2`), or a newer build of the package.
        match: |
          compiled using NumPy 1\.x cannot be run in NumPy <version>
          compiled using NumPy 1\.x
          _ARRAY_API not found
          ValueError: numpy\.\w+ (has the wrong size|size changed)
          module compiled against (API|ABI) version
          numpy\._?core\.\w+ failed to import
          No module named 'numpy\._core
          was removed in the NumPy <version> release
          module 'numpy' has no attribute '(object|bool|int|long|float|str|unicode|complex|typeDict|dtypes|exceptions|bool8|asscalar|float_|_ARRAY_API|_no_nep50_warning)'
          Importing the numpy C-extensions failed
          RuntimeError: Numpy is not available
          Cannot convert a symbolic (tf\.)?Tensor .*to a numpy array
          All ufuncs must have type
          Could not (import|find) .*_multiarray_umath
          Unable to convert function return value to a Python type! The signature was\s*\(\) -> handle
          Error: .*(compiled|built) (with|against|for) (an? \w+ version of )?numpy
          numpy\._?core\.(multiarray|umath)\S* .*failed
          Error: initialization of _pywrap\w* raised unreported exception
          module 'ml_dtypes' has no attribute
          cannot import name '\w+' from 'numpy
          Failed to initialize NumPy
          Error: .*Expected \d+ from C header, got \d+
          does not export expected C (function|variable)
          Error: No module named 'numpy\.core\._
          modules must be compiled with NumPy 2
          ^numpy\.\w+ size changed, may indicate binary
          was compiled against NumPy C-API version
          `np\.\w+` was a deprecated alias for the builtin
          Error: \w+ needs NumPy \S+ or (less|greater)
          Unable to avoid copy while creating an array as requested
          Unable to convert function return value to a Python type! The signature was\s*$
      - says: the installed protobuf does not fit the framework's generated code
        advice: Install the protobuf that the package asks for (`protobuf<3.21` for old ones). `pip check` names it.
        match: |
          Descriptors cannot (not )?be created directly
          generated code is out of date and must be regenerated with protoc
          cannot import name '\w+' from 'google\.protobuf
          Detected (incompatible|mismatched) Protobuf Gencode/Runtime
          module 'google\.protobuf[\w.]*' has no attribute
          unexpected keyword argument 'serialized_options'
          from google\.protobuf\S* import \S+( as \w+)? \S*ImportError: cannot import
          google\.protobuf\.runtime_version\.VersionError
          This program (requires|was compiled against) version \S+ of the Protocol Buffer
          Couldn't build proto file into descriptor pool
          protobuf.*(File already exists in database|CHECK failed|version verification failed)
          module '\S*_pb2' has no attribute
          gencode \S+ runtime \S+
          (Key|Type|Attribute|Runtime)Error: .*google\.protobuf\.\w
          _pb2\.py", line \d+, in [<]module>\n.*\n(TypeError|AttributeError|KeyError):
          unexpected keyword argument '(syntax|create_key)'
          Downgrade the protobuf package to
          '(google\._upb[\w.]*|SymbolDatabase|RepeatedCompositeFieldContainer)' object has no attribute
          TypeError: bases must be types
          Runtime version cannot be older than the linked gencode
      - says: "{library|a library} lacks {version|a symbol version}"
        survivable: true
        advice: >-
          An older copy of the library comes first on the path, or the binary was built on a newer system. Load the
          compiler module that it was built with, or use a build or container for this operating system.
        match: |
          (?P<library>[\w.+-]{1,60}): version \W{1,3}(?P<version>[A-Z][\w.]+)\W{1,3} not found
          version \W{0,3}(?P<version>(GLIBC|GLIBCXX|CXXABI|GOMP|GCC|OPENSSL)_[\w.]+)
          version <version> not defined in file <library>
          \b(?P<version>(GLIBC|GLIBCXX|CXXABI)_\d[\d.]*)\S{0,8} not found
      - says: "{library|a library} needs a symbol that no loaded library has"
        survivable: true
        match: |
          (?P<library>[\w.+-]{1,80}): undefined symbol
          undefined symbol:
          symbol lookup error
          Symbol not found: _
      - says: a binary does not fit the libraries or the Python that it found
        survivable: true
        match: |
          was compiled (with|against|for) (a different|an? (older|newer|incompatible))
          ABI (version )?mismatch
      - says: a binary does not fit the libraries or the Python that it found
        match: |
          Python version mismatch: module was compiled for
          ImportError: dynamic module does not define (module export|init) function
          ImportError: bad magic number
          wrong ELF class
          invalid ELF header
          ELF file OS ABI invalid
          cannot allocate memory in static TLS block
          HDF5 library version mismatched error
          PyTorch and torch\w+ were compiled with different CUDA
          Couldn't load custom C\+\+ ops
          operator torchvision::\w+ does not exist
          generic_type: type "\w+" is already registered
          relocation error: .*symbol
          ELF load command \S+ .*not (properly|page)
          FATAL: kernel too old
          requires glibc \S+ or (later|newer)
          ImportError: .*(compiled|built) (for|with|against) (Python|PyTorch|TensorFlow)
          cannot load any more object with static TLS
          Inconsistency detected by ld\.so
          OMP: Error #15: Initializing
          MKL_THREADING_LAYER=\w+ is incompatible with
          jaxlib (is )?version \S+ .*(incompatible with|requires version)
          unsupported version \d+ of Verneed record
          unexpected (PLT )?reloc type
          Mismatched PJRT plugin PJRT API version
          Unexpected PJRT_\w+ size: expected
          Detected that PyTorch and torch\w+ were compiled with different
      - says: the shared library {library} cannot be found
        survivable: true
        strength: symptom
        advice: Load the module that provides the library, or rebuild the package against the version that is installed.
        match: |
          (Error|libraries): (?<!dlerror:\s)(?P<library>lib(?!cuda\.so|nvidia-ml)[\w.+-]+): cannot open shared object file
      - says: the CUDA toolkit is {found|not the framework's}, but PyTorch was built with {built|another}
        advice: >-
          Extensions are compiled with the nvcc that CUDA_HOME or the PATH gives. Load the CUDA module of the version
          in `torch.version.cuda`.
        match: |
          Installed CUDA version <found> does not match the version torch was compiled with <built>, unable
          The detected CUDA version \(<found>\) mismatches the version that was used to compile PyTorch \(<built>\)
          The detected CUDA version \S+ mismatches
          CUDAMismatchException: \S
      - says: JAX cannot use the GPUs, as {library} is older than it was built for
        advice: >-
          Load a newer CUDA module. If JAX came from pip with its own CUDA libraries, unload the CUDA module instead:
          LD_LIBRARY_PATH overrides them.
        match: |
          Outdated (?P<library>cu(?!dnn)\w+) installation found
          Found (?P<library>cu(?!dnn)\w+) version \d+, but JAX was built against
      - says: DeepSpeed's operators were built for another {part}
        advice: >-
          Reinstall DeepSpeed with this PyTorch loaded: `pip install --no-build-isolation --no-cache-dir
          --force-reinstall --no-deps deepspeed`. Without DS_BUILD_OPS, it builds each operator when a job needs it.
        match: |
          (?P<part>PyTorch|CUDA|HIP) version mismatch! DeepSpeed ops were compiled
      - says: a binary was built for smaller memory pages than this node has
        advice: >-
          Run `getconf PAGESIZE` on that node. Many Arm nodes have pages of 64 KB. Use a build for that size, or rebuild
          jemalloc with `--with-lg-page=16`.
        match: |
          jemalloc\W: Unsupported system page size

  cpu-instruction:
    means: A binary uses instructions that this node's CPU lacks.
    advice: >-
      Compare the node's flags in /proc/cpuinfo with the build's. Rebuild for the oldest CPU of the partition, never with
      `-march=native` on a newer login node, or load the modules of this node type.
    about: |
      \b(AVX\w*|SSE4\S*)\b|instruction set|invalid opcode
    signatures:
      - says: the build needs {feature|instructions}, which this CPU lacks
        match: |
          was compiled to use <feature> instructions, but these aren't available
          was built using <feature> instructions, which your CPU
          requires .*\b(?P<feature>AVX\w*|SSE4\S*|FMA)\b.*(not (supported|available)|does not support)
          CPU (does not|doesn't) support (?P<feature>AVX\w*|SSE4\S*|FMA)
          Please verify that both the operating system and the processor support
          NumPy was built with baseline optimizations
          CPU does not support x86-64-v\d
          CPU ISA level is lower than required
          This program was not built to run (on the processor|in your system)
          built using AVX instructions
          (Error|fatal)\b.*(CPU|processor) (does not|doesn't) (support|have|meet)
          Missing required CPU features
          compiled with \w+ enabled, but this feature is not available on this processor
          This binary was compiled with .*but this (CPU|processor|feature)
          Intel (one)?MKL (FATAL )?ERROR: .*(does not meet the minimum requirements|CPU \d+ is not supported)
          (?P<feature>AVX\w*|SSE4\S*|FMA) (instructions? )?(is |are )?(not supported|unsupported|not available) (by|on) (this|your|the) (CPU|processor|machine)
          library was compiled to use <feature> instructions
      - says: a program died of an illegal instruction
        unless: |
          an illegal instruction was encountered
          (Warp|SM|CUDA\S*( error:?)?) Illegal instruction
          Illegal Instruction (Encoding|Parameter)
        match: |
          Illegal (hardware )?instruction
          Illegal operand\b
          \bSIGILL\b
          exited on signal 4\b
          Caught signal 4\b
          exit\s?(code|status)\s*:? (132|-4)\b
          (signal|Signal:) 4 \(?(SIG)?ILL
          trap invalid opcode
          \bILL_ILLOP
          (terminated|killed|interrupted) (by|with) signal:? 4\b
          Instruction non permise
          Ung\S{1,2}ltiger Maschinenbefehl
          Instrucci\S{1,2}n (ilegal|no permitida)
      - says: a binary is for another processor architecture
        strength: symptom
        match: |
          cannot execute binary file: Exec format error

  cuda-library-missing:
    means: The framework cannot find a CUDA or ROCm library, or nvcc, so it fails or ignores the GPUs.
    advice: >-
      Load the CUDA, cuDNN and NCCL modules of the versions that the framework was built for, and check that they put
      their libraries on LD_LIBRARY_PATH.
    tools:
      - name: ROCm
        seen: '\b(lib)?(amd|hip|roc|rccl|miopen|hsa)'
        advice: >-
          Load the ROCm module of the version that the framework was built for. Check that it sets ROCM_PATH, and puts
          its libraries on LD_LIBRARY_PATH.
      - name: nvcc
        seen: 'CUDA_HOME|\bnvcc\b|cannot find -l|compile CUDA op'
        advice: >-
          Code is compiled when the job runs, which needs the whole CUDA toolkit. Load a CUDA module of the version
          that the framework was built for, and set CUDA_HOME to its root.
    about: |
      \b(nvvm|nvcc|nvrtc|CUDA_(HOME|PATH|DIR)|cuda toolkit)\b(?!.*(sm_\d|compute_\d))
      \blib(cudart|cublas|cufft|curand|cusolver|cusparse|nccl|nvjitlink)\w*\.so
    signatures:
      - says: "{library|a GPU library} cannot be loaded"
        survivable: true
        match: |
          (Error|libraries): (?<!dlerror:\s)(?P<library>lib(cu(?!da\.so|rl|ps)|nccl|rccl|nv(?!idia)|npp|amd(hip|_comgr|_smi)|drm_amdgpu|migraphx|hip|roc|MIOpen|hsa)[\w.+-]+): cannot open shared object file
          Could not load library (?P<library>lib(cu|nv)[\w.+-]+)
          Unable to load any of \{(?P<library>lib[\w.+-]+)
          Could not locate (?P<library>(lib)?cu[\w.+-]+)\. Please make sure it is in your library path
          (?P<library>lib(cu|nv)[\w.]+)\S* not found in the system path
          Unable to load (?P<library>cu[A-Z]\w+)\. Is it installed
          Invalid handle\. Cannot load symbol cu
          nvrtc: error: failed to open (?P<library>lib[\w.+-]+)
          Unable to dlopen (?P<library>lib(cu|nccl)[\w.+-]+)
          Check failed: .*(could not find cu\w+ in cu\w+ DSO|cudnnCreate in cudnn DSO)
          Please make sure (?P<library>(lib)?cu[\w.+-]+) is in your library path
          Could not (load library|find) '?(?P<library>cu\w+64_\w+\.dll)
          rocBLAS error: Could not initialize Tensile
      - says: a part of CUDA cannot be found
        survivable: true
        strength: symptom
        match: |
          DNN library is not found
          (?<!dl)Error\b.*\b(lib)?(cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nvrtc|nvjitlink|nccl|CUDA runtime|rccl|rocblas|hipblas|rocfft|miopen)[\w.-]*\W{0,3} ((shared |dynamic )?librar(y|ies) )?(was |is |were |are )?(not found|not installed|missing|could not be (found|loaded))
          Error\b.*(Could not|Couldn't|Cannot|Can't|Unable to|Failed to) (find|load|locate|open) (the )?\W?(lib)?(cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nvrtc|nvjitlink|nccl|CUDA runtime|rccl|rocblas|hipblas|rocfft|miopen)
          CUDA_HOME (environment variable is not set|does not exist)
          ROCM_HOME environment variable is not set
          MissingCUDAException: \S
          Could not detect ROCm version
          nvcc not found at '
          libcudart functions unavailable
          The cu\w+ library was not found
          No such file or directory: '\S*nvcc'
          \bnvcc: (command )?not found
          (?<!dl)Error\b.*(dlopen|load(ing)?) .*\blib(cu(?!da\.so|rl|ps|pti)|nccl|nvrtc|nvJit)\w*\.so
          (?<!dl)Error\b.*(?<!dlerror:\s)\blib(cu(?!da\.so|rl|ps|pti)|nccl|nvrtc|nvJit|nvvm)\w*\.so\S* .*(cannot open|not found|No such)
          CUDA SETUP: .*(libcudart\S* not found|Setup Failed)
          Could not find (a valid )?(nvcc|the CUDA toolkit|CUDA root)
          NvvmSupportError
          ^lib(cu(?!da\.so|rl|ps|pti)|nccl(?!-)|nvrtc|nvJit)\w*\.so\S*: cannot open shared object
          ^(Unable to|Could not|Cannot) (find|load) (cuDNN|cuBLAS|CUDA runtime)\b
      - says: the framework ignores the GPUs, as {library|a library} cannot be loaded
        strength: warning
        unless: |
          kernel driver does not appear to be running
          no NVIDIA GPU device is present
          dynamic library 'libcuda\.so
          File "\S*/(torch|jax)/
        match: |
          dlerror: (?P<library>lib(cu(?!da\.so|dart|pti)|nccl|rccl|nv(?!idia|infer)|amd(hip|_comgr|_smi)|drm_amdgpu|migraphx|hip|roc|MIOpen)[\w.+-]+): cannot open
          Could not (load dynamic|dlopen) library '(?P<library>lib(cu(?!da\.so|dart|pti)|nccl|rccl|amd(hip|_comgr|_smi)|drm_amdgpu|migraphx|hip|roc|MIOpen)[\w.+-]+)'
          Couldn't open CUDA library (?P<library>libcu(?!da\.so|pti)[\w.+-]+)
          Unable to load cuDNN DSO
          Cannot dlopen some GPU libraries
          Skipping registering GPU devices
          Could not load dynamic library '(?P<library>cu(?!dart|pti)\w+\.dll)'
          Unable to load NCCL library
          Failed to create CUDAExecutionProvider
      - says: "{library} cannot be loaded"
        strength: clue
        match: |
          Could not (load dynamic|dlopen) library '(?P<library>libcu(?!da\.so|pti)[\w.+-]+)'
          Could not load dynamic library '(?P<library>cudart\w+\.dll)'
      - says: the framework ignores the GPUs, as {library} cannot be loaded
        strength: warning
        given: |
          Found device \d+ with properties
          pciBusID:
          memoryClockRate
        match: |
          Could not (load dynamic|dlopen) library '(?P<library>libcudart[\w.+-]+)'
      - says: cuDNN cannot load one of its own libraries
        advice: >-
          cuDNN loads its parts, and NVRTC, only when it needs them. Put the folder with all the libcudnn_* files of
          one release on LD_LIBRARY_PATH. CUDNN_LOGLEVEL_DBG=2 with CUDNN_LOGDEST_DBG=stderr names the part.
        match: |
          CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED
      - says: JAX ignores the GPUs, as {library} cannot be loaded
        strength: warning
        advice: >-
          If JAX came from pip with its own CUDA libraries, unload the CUDA module: LD_LIBRARY_PATH overrides them.
          Otherwise load the CUDA and cuDNN modules that JAX was built for.
        match: |
          Unable to load (?P<library>cu\w+)\. Is it installed
      - says: the linker cannot find lib{library}
        survivable: true
        match: |
          \bld: cannot find -l(?P<library>(cu(?!da\b|file|rl)|nccl|nvrtc|amdhip|hip|roc)\w*)
      - says: bitsandbytes has no library for this CUDA or ROCm
        survivable: true
        strength: symptom
        advice: Install a release of bitsandbytes that covers `torch.version.cuda`, and check BNB_CUDA_VERSION.
        match: |
          Configured (CUDA|ROCm) binary not found at
          CUDA Setup failed despite GPU being available

  compiler:
    means: The framework could not compile its code, because a compiler, a header, `ptxas` or `libdevice` is missing or broken.
    advice: >-
      Compiling happens on the compute node, so the tools must be there, or in the container. Load a module with a C
      and a C++ compiler, and set CC and CXX if they are not called gcc and g++.
    explained_by: resource-limit
    about: |
      \b(ptxas|libdevice)\b(?!.*(sm_\d|compute_\d))
    signatures:
      - says: PyTorch finds no working C++ compiler
        match: |
          No working C\+\+ compiler found
          InvalidCxxCompiler: \w
      - says: Triton finds no C compiler
        match: |
          Failed to find C compiler
      - says: PyTorch has no working Triton, which it needs to compile for a GPU
        advice: Install the release of Triton that this PyTorch asks for.
        match: |
          Cannot find a working triton installation
      - says: the compiler cannot find the header {header}
        survivable: true
        unless: |
          (Building wheel|setup\.py install) for horovod
        advice: >-
          Install the development files that hold this header on the compute nodes, or put their folder on CPATH.
          Python.h comes with python3-devel or python3-dev.
        match: |
          fatal error: '?(?P<header>[\w./+-]+)'?(: No such file or directory| file not found)
      - says: Triton cannot find {part}
        advice: Reinstall Triton, or set TRITON_PTXAS_PATH to the ptxas of a CUDA toolkit.
        match: |
          RuntimeError: Cannot find (?P<part>ptxas)
      - says: XLA cannot find {part|part} of the CUDA toolkit
        advice: Load the full CUDA toolkit, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to its root in the module.
        match: |
          (?P<part>libdevice) not found at
          (?P<part>libdevice) is required by this HLO module
          Error: .*(Failed to launch|Couldn't (invoke|find( a suitable version of)?)) (?P<part>ptxas|nvlink)
          No PTX compilation provider is available
      - says: the framework could not compile its code
        survivable: true
        strength: symptom
        match: |
          CppCompileError: C\+\+ compile error
          (InductorError|BackendCompilerFailed): \w
          Dynamo is not supported on Python
          Python \S+ not yet supported for torch\.compile
          Can't find libdevice .*Error
          Error: .*JIT compilation failed
          Generating device code failed
          bitcode module not found at
          XLA requires ptxas version
      - says: XLA cannot find {part|part} of the CUDA toolkit
        strength: warning
        survivable: true
        advice: Load the full CUDA toolkit, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to its root in the module.
        match: |
          Can't find (?P<part>libdevice|ptxas) (directory|binary)
          (?P<part>ptxas|nvlink)\W{0,2} not found
          Couldn't (invoke|find a suitable version of) \S*(?P<part>ptxas|nvlink)
          Failed to launch (?P<part>ptxas|nvlink)
      - says: the compiler is too old or too new for this code
        advice: >-
          Load a compiler module that both the framework and the CUDA toolkit support, and set CC and CXX to it.
        match: |
          too old version of GCC
          unsupported (GNU|clang) version
          installed version of \S+ \S+ is (less|greater) than the (minimum|maximum) required version by CUDA
          C\+\+\d\d or later compatible compiler is required
          You need C\+\+\d\d to compile
          unrecognized command.line option \W{1,3}(-std=|std=)
          nvcc fatal\s*: Value 'c\+\+\d\d' is not defined
          No supported gcc/g\+\+ host compiler
          initial declarations are only allowed in C99
      - says: "{program} is needed to build code, and is missing or does not work"
        survivable: true
        match: |
          (?P<program>Ninja) is required to load C\+\+ extensions
          op due to (?P<program>ninja) not being installed
          No such file or directory: '(?P<program>\S*\b(ninja|gcc|g\+\+|c\+\+|cc|clang|nvc\+\+|hipcc))'$
          \b(?P<program>gcc|g\+\+|c\+\+|ninja|hipcc): (command )?not found
          (cannot execute|error trying to exec) \W{1,3}(?P<program>cc1\w*)
          Command '\['which', '(?P<program>[\w+]+)'\]' returned non-zero
      - says: Triton cannot link with the driver's libcuda.so
        survivable: true
        advice: >-
          Set TRITON_LIBCUDA_PATH to the folder that has the driver's libcuda.so, or put the CUDA toolkit's stubs
          folder on LIBRARY_PATH.
        match: |
          libcuda\.so cannot found
          \bld: cannot find -lcuda\b
      - says: code that is built at run time did not compile
        strength: symptom
        survivable: true
        advice: >-
          Read the compiler's first error. Load a compiler and a CUDA or ROCm toolkit that fit the framework, and set
          CC and CXX. Then clear the cache of the failed build, such as ~/.cache/torch_extensions.
        unless: |
          (Building wheel|setup\.py install) for horovod
        match: |
          \.(c|cc|cpp|cxx|cu|cuh|h|hpp|hip)(:\d+(:\d+)?|\(\d+\)): (fatal |catastrophic )?error\b
          \b(gcc|cc1plus|clang\S*|collect2|nvc\S*): (fatal |internal compiler )?error:
          \+\+: (fatal |internal compiler )?error:
          \b(nvcc|ptxas|nvlink) (fatal|error)\s*:
          \bld: cannot find -l(?!cu|nccl|nvrtc|amdhip|hip|roc)
          ninja: build stopped
          Error: Ninja build failed
          Error building extension '
          Command '\[?\W?(\S*[/-])?(gcc|g\+\+|c\+\+|cc|clang\S*|nvc|nvcc|icx|ninja)', '
          ptxas exited with non-zero error code
          (hiprtc|nvrtc)\w*\W.*(ERROR_COMPILATION|compilation failed)
          PTXASError: \S
          Error compiling objects for extension
          command '\S*\b(gcc|g\+\+|nvcc|cc)' failed with exit
      - says: DeepSpeed cannot build its operator {operator|for this node}
        strength: symptom
        survivable: true
        advice: >-
          Run `ds_report` in a job on that node, which says what each operator lacks. For example, async_io needs
          libaio and its headers, and evoformer_attn needs CUTLASS_PATH.
        match: |
          Unable to JIT load the <operator> op
          Unable to pre-compile <operator>
          Error: (Unable to locate CUTLASS|CUTLASS_PATH \S+ does not contain)

  cudnn-mismatch:
    means: The cuDNN that was loaded is older than the framework's, of another major version, or cannot start.
    advice: >-
      Load a cuDNN of the same major version as the framework's build, and at least its minor version. Look for a second
      copy earlier on LD_LIBRARY_PATH, in a conda environment or in a pip `nvidia-cudnn` package.
    explained_by: driver-mismatch gpu-out-of-memory cuda-library-missing
    about: |
      cudnn.*(version|compatib|initiali[sz])|version.*cudnn
    signatures:
      - says: cuDNN {found} was loaded, but the framework was built with {built}
        strength: decisive
        match: |
          Loaded runtime CuDNN library: <found>.*but source was compiled with:? <built>
          cuDNN version incompatibility: PyTorch was compiled against \(?(?P<built>[\d,\s]+)\)? but (found runtime version|linked against) \(?(?P<found>[\d,\s]*\d)
          Loaded cudnn library: <found> but source was compiled against <built>
      - says: the cuDNN libraries are of different versions
        strength: decisive
        match: |
          cuDNN version (incompatibility|mismatch)
          CUDNN_STATUS_(SUBLIBRARY_)?VERSION_MISMATCH
          libcudnn\S*: (undefined symbol|symbol \S+ version \S+ not defined)
          Found cuDNN version \S+ but \S+ was built against
          CuDNN library (major and minor version )?needs to (match|have matching)
          symbol cudnn\w+,? version \S+ not defined
          undefined symbol: \w*cudnn
          libcudnn\S*: version \S+ not found
          Outdated cuDNN installation
          (requires|needs|expected) cuDNN (version )?(>=?\s?)?v?\d.*(but|found|got)
          cuDNN (version )?\S+ is (too old|not (supported|compatible))
          Loaded runtime CuDNN library: \d
      - says: cuDNN failed to start
        survivable: true
        strength: symptom
        advice: >-
          Either the cuDNN version does not fit the framework, or the GPU's memory was full. Compare the versions, and look
          for other processes on the GPU.
        match: |
          Failed to (get|determine best cudnn) convolution algorithm
          Could not create cudnn handle
          DNN library initialization failed
          No DNN (support for stream|in stream executor)
          RET_CHECK failure .*dnn(_support)? != nullptr
          Fail to find the dnn implementation
          CUDNN_STATUS_NOT_INITIALIZED
          CUDNN_STATUS_(INTERNAL_ERROR|NOT_SUPPORTED_\w*VERSION)
          cuDNN failed to initialize
          cudnn PoolForward launch failed
          CUDNN_STATUS_(EXECUTION_FAILED|MAPPING_ERROR|RUNTIME_PREREQUISITE_MISSING)
          Unable to find a valid cuDNN algorithm
          was unable to find an engine to execute this computation
          cuDNN launch failure
          Check failed: .*GetConvolve\w*Algorithms
          No algorithm worked!
          cuDNN (Frontend )?error: .*No (valid )?(execution plans|engine configs)

  driver-mismatch:
    means: The GPU driver is too old for the framework, its kernel module and libraries differ, or nodes have different drivers.
    advice: >-
      Compare /proc/driver/nvidia/version with the libcuda that the job loads. After a driver update, reboot the node or
      reload the module. Otherwise update the driver, or use a build for an older CUDA.
    about: |
      \b(cuda|nvidia|gpu) driver\b.*(version|too old|newer|mismatch|upgrade|update)|driver version
    signatures:
      - says: the driver's kernel module {kernel} does not match its library {library}
        strength: decisive
        match: |
          kernel version <kernel> does not match DSO version <library>
          API mismatch: the client has the version <library>, but...kernel module has the version <kernel>
      - says: the driver's kernel module and libraries differ
        strength: decisive
        match: |
          Driver/library version mismatch
          NVML_ERROR_LIB_RM_VERSION_MISMATCH
          NVMLError_LibRmVersionMismatch
          NVRM: API mismatch
          SYSTEM_?DRIVER_?MISMATCH
          unsupported display driver / cuda driver combination
          COMPAT_?NOT_?SUPPORTED_?ON_?DEVICE
          forward compatibility was attempted on non supported HW
          RM has detected an NVML/RM version mismatch
          cannot find working devices in this configuration
          fabric manager NVIDIA GPU driver interface version \S+ don't match
          (cuInit: UNKNOWN ERROR \(|cudaGetDeviceCount returned |CUDA (error|failure):? (code )?)80[34]\b
          API mismatch: the NVIDIA kernel module
          make sure that this kernel module and all NVIDIA driver
          does not match DSO
      - says: the driver is too old for this CUDA
        strength: decisive
        match: |
          driver version is insufficient for (CUDA|HIP) runtime
          Error_?Insufficient_?Driver
          NVIDIA driver on your system is too old
          Insufficient driver (version|for)
          PTX was compiled with an unsupported toolchain
          UNSUPPORTED_?PTX_?VERSION
          API call is not supported in the installed CUDA driver
          CALL_?REQUIRES_?NEWER_?DRIVER
          unsatisfied condition: cuda\s*>=
          container was built for NVIDIA Driver Release...(UNAVAILABLE|not supported)
          libcuda\.so\S*: undefined symbol
          (NVIDIA|CUDA) driver .*is (too old|older than the (minimum|required)).*(update|upgrade|require)
          (Error|failed)\b.*(update|upgrade) your (GPU |NVIDIA )?driver
          Unsupported \.version \S+ current version is
          requires? NVIDIA driver (version|release) .*(but|or (newer|later))
          Minimum required Nvidia driver
          Failed to initialize NVML: Function Not Found
          libnvidia-ml\.so\S*: undefined symbol
          CUDA_ERROR_JIT_COMPILER_NOT_FOUND
          CUDA driver version is insufficient
          (cudaGetDeviceCount returned |CUDA (error|failure):? (code )?)(35|222)\b
          requirement error: unsatisfied condition
          (creating cudnn handle|cudaGetDeviceCount).*(SymbolNotFound|named symbol not found)

  gpu-not-visible:
    means: The job asked for a GPU, and the framework found none or computed on the CPU.
    advice: >-
      Check that the job asked for a GPU, and run `nvidia-smi` in a job on that node. If it fails, check the driver and
      Slurm's gres.conf. If it works, check CUDA_VISIBLE_DEVICES, that the framework is a GPU build, and that a
      container is given `--nv`.
    tools:
      - name: ROCm
        seen: 'No HIP GPUs|hipError|hipInit|ROCm-capable|ROCk module'
        advice: >-
          Check that the job asked for a GPU, and run `rocminfo` in a job on that node. If it fails, check the amdgpu
          driver and Slurm's gres.conf. If it works, check ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES, and that a
          container is given `--rocm`.
    explained_by: driver-mismatch gpu-fault cuda-library-missing
    about: |
      nvidia-smi|/dev/(nvidia|kfd)|CUDA_VISIBLE_DEVICES|libcuda\.so|\bcuInit\b(?!.*\(303\))|\bNVML\b
      \b(no|any|find|detect|see) (\w+ ){0,2}GPUs?\b|\bGPUs?\b.*\bnot (found|available|detected|visible)
    signatures:
      - says: a rank asked for a GPU that it was not given
        strength: symptom
        advice: >-
          Compare the GPUs that the program uses with those that each task sees. With --gpus-per-task or --gpu-bind, a
          task sees only its own, as number 0. Most frameworks expect --gpus-per-node, and no more ranks on a node than
          GPUs.
        match: |
          invalid device ordinal
          CUDA_ERROR_INVALID_DEVICE\b
          'visible_device_list' listed an invalid (GPU|Device) id
          AssertionError: Invalid device id
          Attempting to deserialize object on CUDA device \d+ but
          your machine only has: \[\d
          devices but this machine only has \d+ GPUs
          Error: .*number of required GPUs exceeds the total
          Error: .*(larger|greater|more) than the (number of )?available GPUs
          Error: .*is less than (than )?max local gpu count
          Error: Total available GPUs \S+ is less than
          Error: No available node types can fulfill resource request .*'GPU'
          Error: .*local rank \d+ is out of bounds
          device \d+ is not visible \(\w+_VISIBLE_DEVICES
          device >= 0 && device < num_gpus
          HIP_VISIBLE_DEVICES contains more devices than
      - says: no GPU was found
        strength: symptom
        survivable: true
        match: |
          No (CUDA|HIP) GPUs are available
          Found no NVIDIA driver on your system
          (Error|failure|failed)\b.*no (CUDA|ROCm)-capable device is (detected|available)
          CUDA_?ERROR_?NO_?DEVICE
          hipErrorNoDevice
          NVIDIA-SMI has failed because it couldn't communicate
          ^No devices were found
          Failed to initialize NVML: (Unknown Error|Driver Not Loaded|GPU access blocked|Insufficient Permissions)
          Error\b.*(no|any) (CUDA |visible |available )?GPUs?( devices?)? (is |are |were )?(available|found|detected|visible)
          Error\b.*CUDA (is )?(not available|unavailable)
          Error\b.*requested GPU.*(not|only)
          NVIDIA-SMI couldn't find libnvidia-ml
          could not open (the )?device file /dev/nvidia
          Detected 0 (CUDA )?(capable )?(GPU|device)
          NVML.*(Driver Not Loaded|Shared Library Not Found)
          ProcessGroupNCCL is only supported with GPUs, no GPUs found
          deserialize object on a CUDA device but torch\.cuda\.is_available\(\) is False
          explicitly assigned to \S*GPU:\d+ but available devices are
          Could not satisfy (explicit )?device specification '\S*GPU:\d+'.*(no devices matching|All available devices)
          GPU:\d+ unknown device
          Error: GPU device not found
          (Error|Exception): No (supported )?GPUs?( devices?| backend)? (found|available|detected)
          but your machine only has: \[\]
          No visible GPU devices
          Unable to open /dev/kfd
          ROCk module is NOT loaded
          (Error|libraries): (?<!dlerror:\s)lib(cuda|nvidia-ml)\.so\S*: cannot open shared object file
          CUDA_?ERROR_?STUB_?LIBRARY
          CUDA driver is a stub library
          Unable to initialize backend '(cuda|gpu|rocm)'.*(No visible|NO_DEVICE|no supported devices)
          Unknown backend: '?gpu'? requested
          (Exception|Error)\b.*(No supported gpu backend|GPUs? (is |are )?not (available|found|detected)|requires? (a |at least one )?(CUDA )?GPU)
          (Exception|Error)\b.*Not enough GPU
          Invalid CUDA '(--)?device
          NVMLError_(DriverNotLoaded|LibraryNotFound)
          CUDA driver library cannot be found
          Failed to infer device type
          No OpKernel was registered to support Op '(Cudnn|Nccl)\w+'...Registered devices: \[(?![^\]]*\bGPU)
          -> no CUDA-capable device is detected
          No supported GPU\(s\) detected
          no (CUDA|ROCm)-capable devices? (is |are |was |were )?(detected|available|found)
          cudaGetDeviceCount returned (38|100)\b
          we expect the following devices to be available: .*gpu.*this machine only has
          (gpus|physical_devices|gpu_devices)\[[^\]]*\].*\n\S*\s?IndexError: list index out of range
          modprobe: FATAL: Module nvidia\S* not found
          Op only supports NHWC on device type CPU
          nvml error: driver not loaded
          NCCL WARN Failed to open libcuda
          CUDA driver initialization failed
          \b(0|no|zero) (visible|available) (CUDA|HIP|GPU) devices
          Unable to proceed, no GPU resources available
          JIT builder for \S+ found no CUDA devices
          GPUs requested but none are available
          Error: (cuda|amdsmi) driver can't be loaded
          (CUDA|GPU)Accelerator\W? can\s?not run on your system
          Error: (Unable to initialize backend|Backend) '(cuda|gpu|rocm)'
          Error: Unknown backend:? '?(cuda|gpu|rocm)
          \b0 active drivers \(\[\]\)
          Error: Cannot access accelerator device when none is available
          AssertionError: .*(CUDA|GPU).*\b(required|unavailable|not available)
      - says: the framework is not a GPU build
        advice: Install the framework's CUDA or ROCm build in place of the CPU one.
        match: |
          Torch not compiled with CUDA enabled
          PyTorch was compiled without CUDA support
          Error\b.*(not|n't) (compiled|built) with (CUDA|GPU|ROCm) support
      - says: the GPU driver did not start
        strength: warning
        match: |
          failed call to (cu|hip)Init:(?!.*\(303\))
          was unable to find libcuda\.so DSO
          The NVIDIA Driver was not detected
          nvidia-smi: (command )?not found
          CUDA_VISIBLE_DEVICES is set to (an empty string|-1) - this hides
          Num(ber of)? GPUs( Available)?:\s+0\b
          CUDA backend failed to initialize(?!.*(NO_DEVICE|\(303\)|error 303|No visible|no CUDA))
          CUDA initialization: CUDA driver initialization failed
      - says: the node has no GPU driver, or the job cannot see it
        strength: clue
        match: |
          kernel driver does not appear to be running
          no NVIDIA GPU device is present
          dynamic library 'libcuda\.so
          failed call to cuInit
          Could not find any nv (files|libraries|binaries)
          No GPU/TPU found
      - says: the job may not open the GPUs' device files
        advice: Add the user to the group that owns the device files, often `render` or `video`, or check Slurm's cgroup.conf.
        match: |
          /dev/(kfd|nvidia\w*|dri/\w+)\b.*(Permission denied|Operation not permitted)
      - says: the container got no GPU driver from its host
        strength: warning
        # On a CPU node, --nv gives this notice and the container runs.
        given: |
          (Error|False|fail\w*)\b.*(cuda|gpu|nvidia)
          (cuda|gpu|nvidia).*\b(Error|False|fail|not found)
        match: |
          WARNING: Could not find any nv (files|libraries|binaries)
      - says: the program went on without a GPU
        strength: clue
        unless: |
          GPU available: True.*used: True
          (Cuda|Rocm|Gpu)Device\(id=
          Created device \S*GPU:\d
          NCCL INFO .*Init COMPLETE
          Setting ds_accelerator to cuda
          \b(using|running on)( device)?\W{1,3}(cuda|gpu)\b
        match: |
          Jax plugin configuration error
          (Unable to initialize backend '(cuda|gpu)|CUDA backend failed to initialize)
          CUDA_ERROR_NO_DEVICE
          no (CUDA|ROCm)-capable device
          Found no NVIDIA driver
          \[CpuDevice\(id=0\)
          GPU available: \w+( \(\w+\))?, used: False
          Setting (ds_)?accelerator to cpu
          (CUDA|GPU) (is )?(not available|unavailable)
          (cuda|gpu)[\w.()]*\s?(is.)?available\W{1,5}False
          \b(using|running on|falling back to)( the)?( device)?\W{1,3}cpu\b
          \bno (GPU|accelerator)s? (is |was |were )?(found|detected|available)
      - says: JAX has no working GPU plugin, and computes on the CPU
        strength: clue
        advice: Install the CUDA plugin of the same release as jaxlib, for example with `pip install "jax[cuda12]"`.
        match: |
          a CUDA-enabled jaxlib is not installed

  gpu-mismatch:
    means: The node's GPUs are not the number, model, memory or compute capability that the site file describes.
    advice: >-
      Compare `nvidia-smi -L` on that node with the node type's `gpus`. Drain the node if a GPU is missing. If all are
      there, check whether a module or the launcher hides some with CUDA_VISIBLE_DEVICES.

  gpu-arch-unsupported:
    means: The build has no code for this GPU's architecture.
    advice: >-
      Use a build that covers the GPU's architecture, or rebuild with it listed: in TORCH_CUDA_ARCH_LIST for PyTorch
      and its extensions, or TF_CUDA_COMPUTE_CAPABILITIES for TensorFlow.
    tools:
      - name: ROCm
        seen: '\bhip|gfx\d|rocblas|Tensile|HSA|AMDGPU'
        advice: >-
          Use a ROCm build that covers the GPU's gfx target, which `rocminfo` shows, or rebuild with it in
          PYTORCH_ROCM_ARCH. Check that HSA_OVERRIDE_GFX_VERSION is not set by mistake.
    about: |
      compute capabilit|\b(sm|compute)_\d\d|\bgfx\d{3}|GPU arch
    signatures:
      - says: the build has no code for {gpu|this GPU}
        match: |
          no kernel image is available for execution
          NO_?BINARY_?FOR_?GPU
          NoKernelImageForDevice
          INVALID_?PTX
          PTX JIT compilation failed
          CUDA_ERROR_INVALID_(IMAGE|SOURCE)
          device kernel image is invalid
          invalid device function
          hipErrorInvalidDeviceFunction
          Unsupported gpu architecture '<gpu>'
          invalid value for --gpu-architecture
          Unsupported CUDA arch
          Unknown CUDA arch
          STATUS_ARCH_MISMATCH
          Cannot read \S*TensileLibrary\S* .*for GPU arch\s*: <gpu>
          Unable to find code object for all current devices
          Cannot find CO in the bundle
          INVALID_ISA
          ptxas too old
          PTX \.version \S+ does not support \.target <gpu>
          SM version specified by \.target is higher than
          requires \.target sm_\d+ or higher
          Unsupported (conversion|SM|compute capability|HSA device)
          kernel \S+ is for sm\S+ but was built for
          no kernel image is available
          (CUDA (error|failure):? (code )?)209\b
          cannot be compiled to future architecture
          Cannot select: intrinsic %llvm\.nvvm
          no kernel found to launch
          too old to be supported by the triton GPU compiler
          Error: .*\b(device|GPU) (does not|doesn't) support (bf16|bfloat16|fp8)
          not supported on \.target '<gpu>'
          op due to no compute capabilities remaining
      - says: the build has no code for {gpu|this GPU}
        strength: warning
        match: |
          not built with CUDA kernel binaries compatible with (?P<gpu>compute capability [\d.]+)
          Ignoring visible gpu device .*with (Cuda |AMDGPU )?(?P<gpu>compute capability [\d.]+|version\s*: \w+)
          The minimum (required )?cuda capability (is|supported|that we support)
          PyTorch no longer supports this GPU
          Ignoring gpu device .*with Cuda (?P<gpu>compute capability [\d.]+)
      - says: the CUDA toolkit's compiler is too old for {gpu}
        strength: symptom
        survivable: true
        advice: Load a CUDA toolkit that knows this GPU.
        match: |
          Value '(?P<gpu>sm_\w+)' is not defined for option 'gpu-name'
      - says: the framework's compiler does not know {gpu}
        strength: warning
        survivable: true
        match: |
          ptxas does not support (?P<gpu>CC [\d.]+)
          '(?P<gpu>sm_\w+)' is not a recognized processor for this target
      - says: the build has no code for {gpu|this GPU}
        strength: warning
        # PyTorch also says this of some GPUs that it can use. On the others, it raises an error before any training.
        unless: |
          \bloss'?\s?[:=]\s?\d
          Application startup complete
        match: |
          capability (?P<gpu>sm_\d+) is not compatible with the current PyTorch
          Minimum and Maximum cuda capability supported by this version
          Found GPU\d+ .*which is of (cuda|compute) (?P<gpu>capability (\(CC\) )?[\d.]+)
          The current PyTorch install supports CUDA capabilities
      - says: the build has no code for this GPU
        # A program may say this of one kernel, and then choose another.
        survivable: true
        match: |
          Error\b.*(only supports?|requires?|supported on).*(compute capability|Ampere GPUs|sm_?\d\d)
          Error\b.*(GPU arch\w*|compute capability|gfx\w+).*(not supported|unsupported|too old)
          FlashAttention only supports \w+ GPUs
          Error: Expected is_sm\d
          Error: .*\bon an? unsupported architecture
          Error: .*type fp8\w+ not supported in this architecture
          Error: .*not supported for the current GPU\. Minimum capability

  gpu-fault:
    means: A GPU, its memory or its links failed, or a GPU that is there cannot be used.
    advice: >-
      Drain the node. Read `dmesg | grep -i xid` and `nvidia-smi -q` there, then reset the GPU or reboot. Have it replaced
      if the fault returns.
    tools:
      - name: ROCm
        seen: 'amdgpu|HW Exception by GPU|GPU Hang'
        advice: >-
          If it happens on one node only, drain that node, and read `dmesg | grep amdgpu` and `rocm-smi --showrasinfo
          all` there. If it happens on all, the fault is in the program or its build.
    about: |
      \bXid\b|\bECC\b|\bNVRM\b|\bNVSwitch|fabric.?manager|\bNVLink\b(?!.*ptxas)
    signatures:
      - says: a GPU reported Xid {xid}
        strength: decisive
        match: |
          NVRM: Xid \(\S+\): (?P<xid>(?!(13|31|43|45)\b)\d+)
      - says: a GPU failed
        strength: decisive
        match: |
          fallen off the bus
          GPU is lost
          GPU_?IS_?LOST
          Unable to determine the device handle for GPU
          uncorrectable (ECC|NVLink|remote NVLink) error
          (ECC|NVLINK)_?UNCORRECTABLE
          (double.bit|uncontained|uncorrected) (ECC )?error
          GPU (requires reset|reset required|recovery action changed .*to 0x[1-9])
          RmInitAdapter failed
          Row remap\w* (failure|error)(?!.*: No)
          Invalid access of peer GPU memory over nvlink or a hardware error
          CUDA_ERROR_HARDWARE_STACK_ERROR
          HW Exception by GPU node
          amdgpu.*(GPU reset begin|ring \S+ timeout|uncorrectable hardware error)
          Timeout (after \w+ of )?waiting for RPC from GPU\d* GSP
          \bXid (error )?(48|63|64|74|79|92|94|95|119|120)\b
          (?=(?-i:ECC))ECC (DBE|error (was )?(detected|encountered))
          NVLink.* (fatal error|link is down|training failed)
          NVML_ERROR_(RESET_REQUIRED|CORRUPTED_INFOROM)
          GPU (\S+ )?(has|is) (fallen|off the bus|in (an? )?(error|bad) state)
          Unable to (determine|get) the (device handle|number of GPUs?).*(Unknown Error|lost)
          NVRM: .*(rm_init_adapter failed|GPU crash dump|GSP.*(timeout|crash))
          \bSXid \(\S+\): \d+, Fatal
          GPU Hang\b
          cudaErrorContained
          CUDA_ERROR_CONTAINED
          \|\s*(?=(?-i:ERR!))ERR!\s+\S+\s+\S+\s+\S+\s*/
          NV_ERR_(RESET_REQUIRED|GPU_IN_FULLCHIP_RESET|ECC_ERROR)
          Remapping Failure Occurred\s*: Yes
          Pending Page (Blacklist|Retirement)\s*: Yes
          Critical\s?Xid\s?Error
          Xid\s?Critical\s?Error
          NVSwitch .*(?<!non-)fatal error
          amdgpu.*GPU recovery failed
          Failed to initialize the NVIDIA GPU at PCI
      - says: the NVSwitch fabric is not ready
        advice: Start nvidia-fabricmanager on the node, at the same version as the driver.
        match: |
          ERROR_?SYSTEM_?NOT_?READY
          system not yet initialized
          (cuInit: UNKNOWN ERROR \(|cudaGetDeviceCount returned |CUDA (error|failure):? (code )?)802\b
          configuration error in the Fabric Manager or NVSwitches
      - says: a GPU kernel crashed
        strength: symptom
        advice: >-
          If it happens on one node only, drain that node and read its `dmesg`. If it happens on all, the fault is in the
          program or its build.
        match: |
          NVRM: Xid
          unspecified launch failure
          CUDA_ERROR_(LAUNCH_FAILED|ILLEGAL_ADDRESS|LAUNCH_TIMEOUT|ILLEGAL_INSTRUCTION)
          an illegal (memory access|instruction) was encountered
          the launch timed out and was terminated
          \bhipError(LaunchFailure|IllegalAddress)
          Memory access fault by GPU node
          HSA_STATUS_ERROR_(EXCEPTION|MEMORY_\w+)
      - says: a GPU is there, but is busy or unavailable
        strength: symptom
        advice: >-
          Run `nvidia-smi` on that node. If the compute mode is exclusive, a second process tried to use the GPU: look
          for a leftover one, and for ranks that all start on GPU 0. If the GPU is idle, drain the node and reset the
          GPU.
        match: |
          device\(s\) is/are busy or unavailable
          devices are busy or unavailable
          are occupied by other processes and can't be used
          CUDA_?ERROR_?DEVICES?_?UNAVAILABLE
      - says: a GPU is there, but CUDA cannot start on it
        strength: symptom
        advice: >-
          Try another node. If the job works there, read this node's `dmesg`, and reload nvidia_uvm or reboot. If it
          fails everywhere, check that the program does not change CUDA_VISIBLE_DEVICES after it has started.
        match: |
          CUDA unknown error - this may be due to
          cuda runtime error \((30|999)\)\s*: unknown error
          cuInit\S* .*CUDA_ERROR_UNKNOWN
          Cuda failure 999
          CUDA error: unknown error

  gpu-out-of-memory:
    means: The GPU's memory ran out.
    advice: >-
      Look for a process left on the GPU (`nvidia-smi` or `rocm-smi`), and for several ranks on one GPU. Otherwise use
      a smaller batch or model.
    in_a_check: The check's `batch` sets the batch size.
    tools:
      - name: JAX
        seen: 'XlaRuntimeError|JaxRuntimeError'
        advice: >-
          JAX takes 75% of a GPU when it starts, so look for a second process on that GPU. Otherwise raise
          XLA_PYTHON_CLIENT_MEM_FRACTION, or use a smaller batch or model.
      - name: SGLang
        seen: 'mem-fraction-static'
        advice: Look for other processes on the GPU. Otherwise change --mem-fraction-static, or use more GPUs.
      - name: vLLM
        seen: 'KV cache|cache blocks|memory.utilization'
        advice: >-
          Look for other processes on the GPU. Otherwise change --gpu-memory-utilization, lower --max-model-len, or use
          more GPUs.
    about: |
      \b(gpu|cuda|hip|device)\b.*(out of memory|\bOOM\b|not enough memory)|(out of memory|\bOOM\b).*\b(gpu|cuda|hip|device)\b
    signatures:
      - says: "the GPU's memory ran out: {wanted} more was needed, and {free} of {total} was free"
        survivable: true
        match: |
          Tried to allocate (?P<wanted>[\d.]+ \w+)\. GPU \d+ has a total capac\w+ of (?P<total>[\d.]+ \w+) of which (?P<free>[\d.]+ \w+) is free
      - says: the GPU's memory ran out
        survivable: true
        match: |
          OOM when allocating tensor(?!.*(device:CPU|allocator (mkl)?cpu))
          (CUDA|HIP)( error| failure| runtime error)?:? (\(?\d\)?\s*:? )?'?out of memory
          CUDA_ERROR_OUT_OF_MEMORY
          cudaErrorMemoryAllocation
          hipError(OutOfMemory|MemoryAllocation)
          (torch|cuda|memory)\.OutOfMemoryError
          Out of memory while trying to allocate
          (cuda|GPU).*(failed|Status):.*out of memory
          CU(BLAS|DNN|SOLVER|FFT|SPARSE)_(STATUS_)?ALLOC_FAILED
          Dst tensor is not initialized
          ResourceExhaustedError.*failed to allocate memory
          HSA_STATUS_ERROR_OUT_OF_RESOURCES(?![\s\S]{0,600}/dev/kfd)
          (cuda|hip|cuMem)\w*alloc\w* .*(failed|returned).*(memory|error 2\b)
          Failed to CUDA (host )?[cm]?alloc
          RESOURCE.EXHAUSTED: (Out of memory|failed to allocate)
          ResourceExhaustedError\b.*(OOM|Out of memory|Graph execution error|\d root error)(?![\s\S]{0,600}(device:CPU|allocator (mkl)?cpu))
          Cuda failure \d*\s?'out of memory
          (?<!lang\.)OutOfMemoryError: .*(allocat|GPU|CUDA|HIP)
          failed to allocate [\d.]+\w* .*from device
          (not enough|insufficient) (free )?(GPU|device|CUDA) memory(?!\?)
          Free memory on device .*is less than desired
          Resource.exhausted: OOM when allocating(?!.*(device:CPU|allocator (mkl)?cpu))
          cudaSuccess \(2 vs\. 0\)
          Tried to allocate [\d.]+ \w+ \(GPU \d
          GPU \d+ has a total capac\w+ of
          No available memory for the cache blocks
          Not enough memory\. Please try to increase --mem-fraction
          larger than the (maximum number of tokens that can be stored in|available) KV cache
          (HIP|CUDA) failure:? \d*\s?'out of memory
          RESOURCE_EXHAUSTED: .*(out of memory|allocat)
          Triton Error \[(CUDA|HIP)\]: .*out of memory
      - says: the GPU's memory ran out
        survivable: true
        strength: warning
        match: |
          Allocator \(GPU_\w+\) ran out of memory
          bfc_allocator\S* Ran out of memory trying to allocate
          ^Ran out of memory trying to allocate
          list of allocated tensors when OOM happens(?![\s\S]{0,600}allocator (mkl)?cpu)
      - says: the GPU's memory ran out, and the program left work undone
        strength: symptom
        match: |
          ran out of memory, skipping batch...failed examples: [1-9]
      - says: cuBLAS could not start, most often because the GPU's memory is full
        strength: symptom
        advice: Look for other processes on the GPU. If there are none, check that cuBLAS is of the framework's CUDA version.
        match: |
          failed to create cublas handle
          CUBLAS_STATUS_NOT_INITIALIZED
          Blas \w*GEMM\w* launch failed
          without BLAS support

  host-out-of-memory:
    means: The job used more of the node's memory than it was given, or than the node has.
    advice: >-
      Ask for more memory (`--mem` in Slurm), or use fewer data-loading workers. If the same job used to fit, look for
      processes or files in /dev/shm left on the node.
    in_a_check: In the site file, that is `sbatch.mem`, or `sbatch.exclusive` for the whole node.
    about: |
      oom.kill|memory limit(?! at some point)|memory cgroup
    signatures:
      - says: the job was killed for using more memory than it had
        strength: decisive
        match: |
          Detected [1-9]\d* oom.kill event
          : tasks? \S+ Out Of Memory
          \bOOM Killed
          Exceeded (job|step) memory limit(?! at some point)
          exceeded (virtual )?memory limit \(\d+ > \d+\)
          Out of memory: Kill(ed)? process
          Memory cgroup out of memory
          invoked oom-killer
          oom-kill:constraint
          (State\W+|\d\s+|\|)OUT_OF_ME(MORY|\+)
          \bOOMKilled\b
          killed by the cgroup out-of-memory handler
          exceeded memory limit, being killed
          Killed process \d+ \S+ total-vm
          oom_reaper: reaped process
          (^|['"]|status:? )(?=(?-i:OUT_OF_MEMORY))OUT_OF_MEMORY\b
      - says: the node's memory ran out
        unless: cudaErrorMemoryAllocation
        match: |
          ^(\S*[\x20\t.:])?(_Array)?MemoryError\b
          Unable to allocate [\d.]+ \w?i?B for an array
          std::bad_alloc
          \[Errno 12\] Cannot allocate memory
          DefaultCPUAllocator: (can't allocate|not enough) memory
          OOM when allocating tensor.*(device:CPU|allocator (mkl)?cpu)
          fork: Cannot allocate memory
          TERM_MEMLIMIT
          (mmap|malloc|calloc|realloc)\S* .*(failed|unable).*Cannot allocate memory
          unable to mmap .*Cannot allocate memory
          memory allocation (of \d+ bytes )?failed
          killed due to the node running low on memory
          (OSError|RuntimeError): (?!.*(ibv_|regist|NCCL|UCX)).*Cannot allocate memory(?! in static)
          cannot allocate vector of size
          OpenBLAS.*Memory allocation still failed
          job killed: p?v?mem \S+ exceeded limit
          Cgroup mem\w* limit exceeded
          LLVM ERROR: out of memory
          RayOutOfMemoryError
          exceeded (MEM|VMEM|swap) usage (hard )?limit
          St9bad_alloc
          java\.lang\.OutOfMemoryError
          xmalloc: .*cannot allocate
          ^Out of memory!?$
          Killed signal terminated program cc1
          workers? (was|were) killed due to memory pressure
          DefaultCPUAllocator: .*Cannot allocate memory
      - says: the job's shared memory ran out
        advice: Give /dev/shm more room, or clear what other jobs left in it.
        match: |
          insufficient shared memory \(shm\)
          unable to allocate shared memory\(shm\)
          unable to (write to|resize) file </torch_
          dataloader's workers are out of shared memory
          Error while creating shared memory segment /dev/shm
          DataLoader worker .*killed by signal: Bus error
          failed to extend /dev/shm/nccl
          (posix_fallocate|shm_open) failed.*No space left
      - says: a process was killed after the job had reached its memory limit
        strength: symptom
        # On its own, this notice also comes from jobs that only filled the page cache.
        given: \bKilled\b
        match: |
          memory limit at some point
      - says: a data-loading worker was killed, most often for lack of memory
        strength: symptom
        match: |
          DataLoader worker .*killed by signal: Killed

  resource-limit:
    means: The job ran into a limit on its threads, processes, open files or processor time.
    advice: >-
      Run `ulimit -a` in a job on that node. Slurm passes the login node's limits on, unless PropagateResourceLimits in
      slurm.conf says otherwise.
    about: |
      \bulimit\b|\bRLIMIT_
    signatures:
      - says: no more threads or processes could be started
        survivable: true
        advice: >-
          Libraries start a thread for each of the node's cores in every process. Set OMP_NUM_THREADS and
          OPENBLAS_NUM_THREADS to the cores of one task, and use fewer workers. Otherwise raise `ulimit -u`, `ulimit
          -v` or the cgroup's pids.max.
        match: |
          pthread_create\S* .*(failed|Resource temporarily unavailable)
          can't start new thread
          Thread creation failed
          (fork|posix_spawn)\S* (retry: |failed: )?(Resource temporarily unavailable|No child processes)
          creation via pthread_create\(\) failed
          (failed|unable) to (spawn|create|start) (an? |new |native |OS |worker )*thread
          OMP: Error #34
          ThreadPoolBuildError
          thread(: | constructor failed: )Resource temporarily unavailable
          os\.fork\(\)\s.*BlockingIOError
      - says: too many files are open
        survivable: true
        advice: >-
          Raise `ulimit -n` in the job. If PyTorch's data loader holds the files, use fewer workers, or its
          `file_system` sharing strategy.
        match: |
          Too many open files
          received 0 items of ancdata
      - says: a process used more processor time than its limit allows
        advice: >-
          Raise `ulimit -t`. Slurm may have passed it on from the login node: `--propagate=NONE` prevents that.
        match: |
          CPU time limit exceeded
          Signal 24 \(SIGXCPU

  horovod-build:
    means: Horovod was built for another framework version, or without a part that is needed.
    advice: >-
      Rebuild Horovod with the job's own framework loaded: `HOROVOD_WITH_TENSORFLOW=1 pip install --no-cache-dir
      --force-reinstall --no-deps --no-build-isolation horovod`. It must be rebuilt after every framework update.
    about: |
      HOROVOD_(WITH|GPU|NCCL|CUDA)|\bmpi_lib|horovod\b(?!/).*\b(built|build|compiled|install)
    signatures:
      - says: Horovod was built for {framework} {built}, but {found} is installed
        strength: decisive
        match: |
          Framework <framework> installed with version <built> but found version <found>
      - says: Horovod was built without its {framework|framework} extension
        strength: decisive
        match: |
          Error: Extension horovod\.<framework> has not been built
      - says: Horovod was built without its {framework|framework} extension
        strength: symptom
        # Horovod also prints these for a framework that the program does not use.
        survivable: true
        match: |
          Extension horovod\.<framework> has not been built
          reinstall Horovod with HOROVOD_WITH_
          MPI libs are missing
      - says: Horovod's extension does not fit the installed framework
        strength: decisive
        unless: |
          installed with version \S+ but found version
        match: |
          HorovodVersionMismatchError
          horovod/\S*mpi_lib\S*: (undefined symbol|cannot open shared object)
          cannot import name '?mpi_lib
          No module named '?horovod\.\w+\.mpi_lib
      - says: Horovod was built without a part that is needed
        match: |
          (MPI|Gloo|NCCL) support has not been built
          Neither MPI nor Gloo support has been built
          Horovod (has not been|was not) (built|compiled) with
          Horovod MPI is not enabled
          Failed to determine if \w+ support has been built
          Horovod has been (built|compiled) without
          MPI is not (built|enabled).*Horovod
          horovod.*(MPI|Gloo) is not built
          Failed (building wheel for|to build) horovod
          Running setup\.py install for horovod.*error
          make\S* \*\*\* \[horovod/
          Could not build wheels for horovod
          None of TensorFlow, PyTorch, or MXNet plugins were built
          Horovod build with \w+ .*(requested|required)
          Horovod .*(compiled|built) without (MPI|Gloo|NCCL|GPU|CUDA)
          (MPI|Gloo|NCCL) .*(not|n't) (been )?(built|compiled|enabled).*Horovod
          mpi_lib\S*\.so: (undefined symbol|cannot open shared object)
          module 'horovod\.\w+' has no attribute '(init|rank|size|local_rank|\w+_built)'
          Reinstall Horovod using `?pip install
          Horovod with \w+ is not enabled
          (not registered|to support Op) 'Horovod\w+'
      - says: Horovod's extension needs {library}, which the installed framework lacks
        given: |
          horovod/\w+/mpi_ops\.py
        match: |
          Error: (?P<library>lib(tensorflow|torch|c10|mxnet)[\w.]+): cannot open shared object file

  keras-mismatch:
    means: The code expects Keras 2 and got Keras 3, or Keras and TensorFlow are of different releases.
    advice: >-
      Install the Keras that belongs to this TensorFlow. From TensorFlow 2.16, Horovod and multi-worker `fit` need
      `tf_keras` of the same version, and TF_USE_LEGACY_KERAS=1 in the module.
    about: |
      \bkeras \d|\btf[_-]keras\b(?![/.])|keras\S*\.legacy|keras\b(?!/).*\b(deprecated|removed|no longer|version)\b
      (Attribute|Import|Type)Error: .*\bkeras\b(?!/)
    signatures:
      - says: the code needs Keras 2, and Keras 3 is installed
        match: |
          (not supported|no longer supported|not available) (in|with) Keras 3
          currently installed version of Keras is Keras 3
          Keras 3 only supports
          Attempt to convert a value \(PerReplica
          unsupported type \(<class 'tensorflow[\w.]*PerReplica'>\)
          Invalid reduction dimension \d+ for input with \d+ dimensions.*Sum
          A KerasTensor cannot be used as input to a TensorFlow function
          Only instances of `keras\.Layer` can be added to a Sequential
          Could not interpret optimizer identifier: <(tf_keras|keras|tensorflow|horovod)
          '\w*(Adam|SGD|Optimizer|RMSprop)\w*' object has no attribute '(get_updates|get_gradients|_compute_gradients|_aggregate_gradients|_get_hyper|_set_hyper|_HAS_AGGREGATE_GRAD|_create_all_weights|lr|build)'
          is deprecated in the new Keras optimizer
          optimizer has to inherit from tensorflow\.keras\.optimizers
          Error: .*TF_USE_LEGACY_KERAS
          Error: .*install .*tf.keras
          'KerasTensor' object has no attribute
          Could not deserialize class '\w+' because its parent module \S*keras
          The filepath provided must end in `?\.(keras|weights\.h5)
          Unrecognized keyword arguments?( passed to \w+)?: \W+(batch_shape|groups|time_major)
          '(Keras)?Variable' object has no attribute '(ref|_distribute_strategy|_unique_id)'
          Argument\(s\) not recognized: \{'lr'
          Error\b.*\bKeras 3\b
          Error\b.*tf\.keras\.optimizers\.legacy
          (Invalid dtype|Unrecognized data type|Cannot convert).*PerReplica
          PerReplica.*(unsupported type|has no attribute)
          Could not locate (class|function) '\w+'\. Make sure custom classes are decorated
          Error when deserializing class '\w+' using config
          unexpected keyword argument '(use_multiprocessing|workers|max_queue_size|experimental_run_tf_function|experimental_aggregate_gradients|sample_weight_mode|save_format)'
          Invalid filepath extension for saving
          Data of type <class '(tf_)?keras\S*KerasTensor'> is not allowed
          The added layer must be an instance of class Layer
          Error: .*<(class ')?tf_keras\.src
          '(Keras)?Variable' object has no attribute '_(in_graph_mode|shared_name|distributed_container|handle)'
          '\w*Optimizer\w*' object has no attribute '\w*(gradients|hyper|scaled_loss|variables)\w*'
          '\w+Callback' object has no attribute '_?(on_\w+_batch_\w+|implements_\w+)'
          '(Sequential|Functional|Model)' object has no attribute '(predict_classes|\w+_generator|_get_save_spec|_is_graph_network|_get_distribution_strategy|_maybe_load_initial\w*)'
          Unrecognized keyword arguments passed to \w+: \{
          (has to|must) be an instance of `?(tf|tensorflow)\.keras\.optimizers
          has never been called and thus has no defined (input|output)
      - says: "{package|tf_keras} is needed, and is not installed"
        strength: decisive
        match: |
          No module named '?(?P<package>tf_keras)
          Keras cannot be imported\. Check that it is installed
          TF_USE_LEGACY_KERAS set to True, but you do not have the (?P<package>tf_keras)
      - says: Keras and TensorFlow are of different releases
        strength: decisive
        match: |
          No module named '?(tensorflow(\.python)?\.)?keras\.\w
          cannot import name '\w+' from '(tf_|tensorflow\.(python\.)?)?keras\b
          module '(tf_|tensorflow\.(python\.)?)?keras[\w.]*' has no attribute
          module 'tensorflow[\w.]*\.(__internal__|tf2)[\w.]*' has no attribute
          module 'tensorflow(_core)?(\._api\.v\d)?(\.compat\.v\d)?' has no attribute '(keras|__internal__|get_default_graph)'
          module 'tensorflow\.python\.framework\.ops' has no attribute '_TensorLike'
          cannot import name 'dtensor' from 'tensorflow
          Another metric with the same name already exists
          Cannot register 2 metrics with the same name: /tensorflow/api/keras
          Keras requires TensorFlow \S+ or higher
          has no attribute 'DistributedDatasetInterface'
          No module named '?tensorflow\.keras\b
          module 'tensorflow[\w.]*keras[\w.]*' has no attribute
          cannot import name '\w+' from 'tensorflow[\w.]*keras
          cannot import name 'get_config' from 'tensorflow\.python\.eager
          _tfll_keras_version...RecursionError
          RecursionError...(_tfll_)?keras_version
          cannot import name '?keras\b
      - says: Keras needs a part of TensorFlow that this release lacks
        match: |
          /(tf_)?keras/\S+", line \d+, in \S+\n.*\n\S*\s?(ImportError: cannot import name \S+ from|ModuleNotFoundError: No module named|AttributeError: module) 'tensorflow\.
      - says: objects of two different Keras packages were mixed
        strength: symptom
        match: |
          '(tuple|Node)' object has no attribute '(layer|output_masks)'

  mpi-launch:
    means: The ranks could not be started, or did not join one world.
    advice: >-
      Compare `srun --mpi=list` with the PMI that the MPI library was built for, and start the ranks to match: usually
      `srun --mpi=pmix` for Open MPI, and `srun --mpi=pmi2` for MPICH and Intel MPI.
    in_a_check: That is the stack's `launcher`.
    about: |
      (\b|_)(pmi[x2]?|orte|orted|prte|prted|hydra|ompi|opal)(\b|_)(?!/)|\bMPI_Init|task launch|\bhostfile\b
    signatures:
      - says: Cray MPICH was asked for GPU support, but the program lacks the GTL library
        advice: >-
          Rebuild the program, or mpi4py, with the craype-accel module loaded, or put libmpi_gtl_cuda.so or
          libmpi_gtl_hsa.so in LD_PRELOAD. If MPI needs no GPU buffers, set MPICH_GPU_SUPPORT_ENABLED=0.
        match: |
          GPU_SUPPORT_ENABLED is requested, but GTL library is not linked
      - says: the launcher's ssh was not let into another node
        advice: &without_ssh >-
          The launcher starts ranks through ssh, which many clusters do not allow between nodes. Start them with
          srun, or with an mpirun that was built with Slurm's support. Otherwise check sshd and the user's keys there.
        given: |
          ssh (was )?not successful for host
          could not connect to some hosts via ssh
          unable to reliably start one or more daemons
          daemon has unexpectedly failed after launch
        match: |
          Permission denied \((publickey|password|gssapi|keyboard|hostbased)
          Host key verification failed
          Access denied by pam_slurm_adopt
      - says: Slurm has no working {plugin|MPI} plugin
        match: |
          (plugin name|mpi plugin|mpi context|context) for mpi/<plugin>
          Couldn't load specified plugin name for mpi/<plugin>
          Invalid MPI (type|plugin name)
          MPI: (Cannot|Unable to) (create context|load any plugin)
          mpi/pmix\S*: .*(can not load PMIx library|pmixp_\w+\(?\)? failed|Cannot bind)
          mpi_\w*hook_\w+ (failure|failed)
          Failed mpi_\w+
          dlopen\(\S*mpi_pmi\w*\.so\)
          MPI plugin's pre-launch setup failed
      - says: the MPI library and the launcher do not speak the same PMI
        match: |
          OMPI was not built with SLURM's PMI support
          appears to have been direct launched using
          No PMIx server was reachable, but a PMI1/2 was detected
          PMI\w*_Init\w* (failed|returned)
          PMI_\w+ .*(Operation failed|returned -?\d)
          OPAL ERROR: .*in file \S*(pmix|ext\dx)
          Runtime environment uses unsupported PMI version
          pmijobid missing in fullinit command
          mpi/pmi2: (failed|invalid|request not begin|no value for)
          PMI server not found
          PMII_singinit: execv failed
          write_line error; fd=-1
          singleton init program attempted to access
          MPIR_pmi_\w+\(\d+\)
          MPI startup\(\): .*(PMI|pmi).*(not found|failed|cannot|unable)
          _pmi2?_\w+:.*(failed|error|returned)
          PMIX ERROR: (UNREACHABLE|INIT|NOT-SUPPORTED|UNPACK|PACK-MISMATCH|NOT-FOUND|INVALID-CREDENTIAL)\S* in file
          A requested component was not found, or was unable to be opened...Framework: (pmix|ess|plm)
          Unable to (run|start) (bstrap_proxy|hydra)
          PM[IK]_KVS_Barrier .*(duplicate|inconsistent|task count)
          \blibpmi[x2]?\.so\S*: cannot open shared object file
          Unable to get my PMI rank
          singletons will be started
          _pmi_inet_\w+:\s?socket setup failed
          inet_setup_listen_socket: bind failed
          A version of PMIx was detected that is too old
          An unexpected version of PMIx was loaded
          negative values for job size and/or rank
          Unrecognized PMI command
      - says: the launcher could not place the ranks
        advice: Ask for as many tasks as the launcher starts, and check that it was built with support for Slurm.
        match: |
          There are not enough slots available
          All nodes which are allocated for this job are already filled
          A request was made to bind to that would result in binding more
          Your job has requested more processes than the ppr
          (mpirun|mpiexec|prterun)\S*: Error: unknown option
          A hostfile was provided that contains at least one node not
          mpirun has detected an attempt to run as root
          Host key verification failed
          Permission denied \((publickey|gssapi)
          Requested more processes \(\d+\) than there are available slots
          (mpirun|mpiexec|prterun) was unable to (find|launch|start) the specified
          horovodrun does not find an installed MPI
          \b(mpirun|mpiexec|orted|prted|srun): (command )?not found
          Open MPI tried to bind a new process, but something went wrong
          process starter for Open\s?MPI was unable to locate
          srun: error: (Invalid --\w+|--\S+ .*(invalid|not (valid|supported|allowed)))
          \[mpiexec@\S+\] .*(unrecognized argument|error parsing|unable to (open|find|launch))
          Either request fewer slots for your application
          mpirun does not support recursive calls
          A request was made to bind a process, but at least one node
          Your job (failed to map|has requested a conflicting number of processes)
          There are no allocated resources for the application
          horovod does not find an installed MPI
          Was unable to run mpirun --version
          hwloc_set_cpubind returned "Error"
          requested hosts (is|are) not included in the current allocation
          A relative host was (improperly )?specified
          Open RTE (detected a (bad parameter|parse error) in|was unable to open) the hostfile
          A hostfile was provided that contains multiple definitions
          There are no available nodes allocated to this job
          No nodes are available for this job
          There are not enough (nodes in your allocation|slots on the nodes|resources on the available nodes)
          requested number of processes exceeds the allocated
          Your job has requested more cpus per process
          A request (for multiple cpus-per-proc was given|was made to bind to \S+ but)
          While computing bindings, we found no available cpus
          Conflicting directives for \w+ policy
          The specified \w+ policy is not recognized
          The mapping request contains an? (unrecognized|pattern)
          No (bindable )?objects of the specified type were (found|available)
          mapping directives resulted in too many processes
          not able to find the executable "(orted|prted)"
          Open MPI tried to (fork|launch) a (new|child) process
          SLURM resource allocator expects to find
          has detected multiple instances of an MCA param
          Intel MPI and MPICH do not support multiple interfaces
          Different slots in -hosts parameter are not supported
      - says: srun could not start the step
        advice: >-
          Check that the step asks for no more than the job has. If the job was submitted from inside another, clear the
          inherited SLURM_* variables.
        match: |
          Unable to create (job )?step(?!.*(Socket timed out|contact slurm|already complet))
          SLURM_MEM_PER_\w+ are mutually exclusive
          set by two different environment variables
          CPU binding outside of job step allocation
          Unable to satisfy cpu bind request
          Unable to layout tasks on given cpus
          srun: (fatal|error): .*are mutually exclusive
          srun: error: Only allocated \d+ nodes asked for
          task_g_set_affinity
          Unable to confirm allocation for job \d+: (Invalid job id|Job/step already)
          srun: error: Slurm job \d+ has expired
      - says: Horovod was used before it was started
        advice: Call hvd.init() first in every rank.
        match: |
          Horovod has not been initialized
      - says: MPI failed to start
        survivable: true
        strength: symptom
        match: |
          error occurred in MPI_Init
          Fatal error in (P?MPI|internal)_Init
          It looks like (MPI_INIT|MPI runtime init|orte_init|opal_init|prte_init) failed
          (orte|ompi|opal)_\w*init\w* failed
          MPIR_Init_thread\(\d+\)
          MPI_Init\w* (has )?failed
          (ORTE|PRR?TE) daemon has unexpectedly failed
          (ORTE|PRR?TE) was unable to reliably start one or more daemons
          ORTE_ERROR_LOG:
          HYD\w+ \(.*\): (?!assert \(!closed|callback returned|error waiting).*(error|unable|failed)
          function was called before MPI_INIT
          Attempting to use an MPI routine .*before initializing
          PMIX.ERROR:
          OPAL ERROR:
          Error configuring interconnect
          Local abort before MPI_INIT completed
          MPIDI?_\w*init\w*\(\d+\)
          mpi/pmix\S*: .*ERROR
          Task launch for \S+ failed(?! on node)
          Application launch failed
          srun: error: task \d+ launch failed: Unspecified error
          mpi/pmix\S*: .*pmixp_\w+\.c:\d+
          Abort\(\d+\).*Fatal error in \w*Init
          MPI (has not been|is not|was not) initiali[sz]ed
          (mpirun|mpiexec|prterun|orterun) (was unable|could not|has exited due to .*without calling "?init)
          No (executable|available launching agents?) was (specified|found)
          The value of the MCA parameter "plm_rsh_agent"
          No components were able to be opened in the (pml|btl|mtl) framework
          PML \w+ cannot be selected
          MPI bootstrap failed
          cannot load MPI library
          help-(mpi-runtime|orte-runtime|ess-base|plm-\w+|orterun|prun|errmgr-base)\.txt / \S*(init|startup|failed-daemon|not-found|slurm-error)
          selected pml \w+, but peer
          timeout waiting for task launch
          It looks like \w+_init failed
          An internal error has occurred in (ORTE|PRR?TE)
          \bPRTE ERROR:
          daemon (\(pid \d+\) )?died unexpectedly
          (opal|orte|prte|mpi)_init:startup:
          \bpmix_init\w* failed
          Open RTE was unable to initialize properly
          No available launching agents were found
          A daemon has no recorded node
          has detected that a required daemon terminated
          Open MPI was unable to obtain the username
          A system call failed during (\w+ )?shared memory (BTL )?initialization
          A requested component was not found, or was unable to be opened
      - says: srun waits for resources that another step of the job holds
        survivable: true
        strength: symptom
        advice: Give srun `--overlap`, or have the steps ask for no more than the job has between them.
        unless: Step created for
        match: |
          step creation (temporarily|still) disabled, retrying
      - says: the ranks were not told their place
        advice: >-
          Start the program with the launcher that it expects. torchrun sets RANK, LOCAL_RANK, WORLD_SIZE, MASTER_ADDR
          and MASTER_PORT; under plain srun, set them from Slurm's variables. JAX needs srun or mpirun.
        match: |
          environment variable (\w*RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT) expected, but not set
          KeyError: '((LOCAL_)?RANK|(LOCAL_)?WORLD_SIZE|MASTER_(ADDR|PORT)|SLURM_(PROCID|LOCALID|NTASKS)|OMPI_COMM_WORLD_\w+)'
          coordinator_address should be defined
          Error: (Number of processes|The process id of the current process) must be defined
          error: unrecognized arguments: --local.rank
          Default process group has not been initialized
          Error initializing torch\.distributed using \S+ rendezvous: .*(parameter|number) missing
          Error: (DeepSpeed backend not set|Distributed backend is not initialized)
          Error: (local_)?rank number (is not in current env|doesn't match)
          MPI (rank|world size) \d+ does not match torch
          Cannot determine (world size|global rank|local rank)\. Environment variable
          process_id and num_processes must be nonnegative
      - says: Lightning's settings do not fit the job's tasks
        advice: >-
          Make the trainer's `devices` equal to srun's --ntasks-per-node, or to torchrun's --nproc-per-node. Make its
          `num_nodes` equal to the job's nodes. Under Slurm, start the program with srun.
        match: |
          in Lightning, but the number of (tasks per node|nodes) configured in SLURM
          You set `--ntasks=\d+` in your SLURM bash script
          Lightning attempted to launch new distributed processes with `local_rank
          in Lightning, but the product .*does not match the world size
      - says: DeepSpeed's launcher could not place the ranks
        advice: >-
          DeepSpeed's launcher needs a hostfile of the job's nodes, pdsh, and ssh between the nodes. Under Slurm it is
          simpler to start the program with srun and torchrun.
        match: |
          launcher '\w+' (is )?not installed
          No slot '?\d+'? specified on host
          Hostname '\S+' not found in hostfile
          Hostfile (contains (a bad entry|multiple entries)|is empty)
          Num nodes is >1 but no extra nodes available
          Using hostfile at \S+ but host=\S+ was not reachable via ssh
          Unable to detect suitable master address
          Error: .*(requires same number of devices per node|backend does not support (worker include|limiting num|remapping))
          Cannot specify num_nodes/gpus with include/exclude
          Launching training without ssh, but --node_rank
          pdsh@\S+ \S+ ssh exited with exit code 255
      - says: some of JAX's processes never joined
        advice: >-
          Check that as many processes were started as `num_processes` says, each with its own `process_id`. If they
          were, read the logs of those that the message lists, and check that they can reach the coordinator.
        match: |
          Barrier timed out\.\s+(Barrier_id|Id): \S*(PjRT_Client_Connect|Init)
      - says: the number of ranks does not fit the program's settings
        strength: symptom
        advice: >-
          Compare the world size in the message with the ranks that the job should have. If it is 1, the ranks did not
          join one world, so check the launcher. Otherwise correct the batch or the parallel sizes.
        match: |
          Error: Check batch related parameters\. train_batch_size is not equal
          Error: world.size \(\d+\) is not divisible by
      - says: torchrun's arguments are wrong
        advice: >-
          Print the torchrun command in the job's script. An empty variable in --nnodes, --nproc-per-node or
          --rdzv-endpoint is the usual reason.
        match: |
          Error: Unsupported nproc_per_node value
          Error: nnodes=\S* is not in "MIN:MAX" format
          Error: (Endpoint|port|rank) is (missing in endpoint|absent in (endpoint|RendezvousParameters))
          Error: The (hostname|port number) of the rendezvous endpoint
          Error: No rendezvous handler for
          \btorchrun: error: \S

  network:
    means: Ranks could not reach each other, or the fabric failed under them.
    advice: >-
      Check the link state (`ibstat`), routes and firewalls between the job's nodes. If a node has several interfaces,
      name the right one in NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME or the MPI library's setting.
    tools:
      - name: A driver that pins memory
        seen: '(ibv_|regist|locked).*(Cannot allocate memory|locked memory)|locked memory'
        advice: >-
          The fabric could not pin memory. Run `ulimit -l` in a job: it should say unlimited. Set LimitMEMLOCK=infinity
          for slurmd, and PropagateResourceLimitsExcept=MEMLOCK in slurm.conf.
      - name: PyTorch's rendezvous
        seen: 'client socket|Rendezvous(Conn|Time)|TCPStore|DistStoreError|waiting for clients'
        advice: >-
          Check that MASTER_ADDR or --rdzv-endpoint names the job's first node, that every node can resolve and reach
          that name and port, and that as many ranks were started as the world's size says.
      - name: JAX's coordinator
        seen: 'CoordinationService|JAX distributed'
        advice: >-
          Read the log of process 0 first. Check that every node can reach the coordinator's address and port, and that
          no proxy variable is set.
      - name: libfabric
        seen: '\bOFI\b|libfabric|\bcxi'
        advice: >-
          Run `fi_info` in a job on those nodes. Check FI_PROVIDER, and that the MPI library or aws-ofi-nccl was built
          for that libfabric.
    about: |
      \b(infiniband|ibverbs|rdma|ucx|libfabric|mlx\d_\d|rendezvous|NCCL_SOCKET_IFNAME)\b(?!/)|\bibv_|\bgrpc\b.*connect
      \b(btl_(tcp|openib)\w*|gloo|TCPStore|ofi|psm2|cxi|hfi1?|RoCE|GID index)\b(?![/.])|\bsocket\b.*\b(connect|bind|listen|accept)
    signatures:
      - says: ssh could not reach {peer|a node}
        advice: *without_ssh
        match: |
          ssh: (connect to host|Could not resolve hostname) <peer>
          SSH was not successful for host <peer>
      - says: a rank could not connect to {peer|another}
        match: |
          NCCL WARN .*Connect to (?P<peer>[\w.:%-]+).*(failed|returned)
          NCCL WARN .*(connect\w*|socket\w*).*(No route to host|timed out|unreachable|refused|exceeded retries)
          Open MPI failed to TCP connect to a peer MPI process
          connect\(\) to (?P<peer>[\w.:]+) failed
          connect\(fd=\d+, dest_addr=(?P<peer>[\w.:]+)\) failed
          Open MPI .*was unable to complete a TCP connection
          process or daemon was unable to complete a TCP connection
          At least one pair of MPI processes are unable to reach each other
          Open MPI accepted a TCP connection from what appears to be
          received unexpected process identifier
          (ORTE|PRR?TE) does not know how to route a message
          Gloo connectFullMesh failed
          The client socket has failed to connect to any
          gloo\S*\] (connect \S+|Connect timeout)
          unable to connect from "\S+" to "<peer>"
          Horovodrun was unable to connect
          Horovod was unable to connect
          NoValidAddresse
          Open MPI failed to look up the peer IP address
          Open MPI detected an inbound MPI TCP connection request
          pmixp_dconn_tcp\.c:\d+: Cannot establish the connection
          socket(Start|Poll)Connect:? .*(failed|returned|exceeded)
          mca_btl_tcp_frag_\w+: \w+ (failed|error).*(timed out|No route)
          Communication error with rank \d+: .*(refused|timed out|No route)
          Unable to connect to the horovodrun task service
          Open MPI failed to handshake with a connecting peer
          An attempt was made to make a TCP connection between two hosts
          Proxy Call to rank \d+ failed \(Connect
          cxil_map: write error
      - says: a rank could not connect to another
        # PyTorch tries again after the first timeout.
        survivable: true
        match: |
          The client socket has timed out
      - says: no usable network interface was found
        match: |
          Bootstrap\s*: no socket interface found
          NET/Socket\s*: no interface found
          No interface found in the same subnet
          WARN Socket creation failed
          Unable to find a set of common task-to-task communication interfaces
          Unable to find (address for|interface for):
          NCCL WARN .*(network \S+ not found|Failed to initialize any NET plugin)
          UCX ERROR no (active messages|usable|auxiliary|remote \w+) transport
          UCX ERROR .*(Destination is unreachable|No such device)
          ucp_ep_create\S* failed
          Failed to (create UCP worker|resolve UCX endpoint)
          gethostbyname failed
          (OFI|libfabric).*(fi_getinfo|addrinfo|fi_domain|fi_endpoint|endpoint open|EP enable)\S* .*failed
          NCCL WARN .*Could not find (NET with id|any local path .*to net)
          NET/\w+\s*: No (device|usable|eligible) .*(WARN|error)
          UCX ERROR .*(network device|transports?) .*not available
          Unable to (resolve|look up) (the )?host\w* .*Error
          no (OFI|libfabric) providers? (were |was )?(found|available)
          No network interfaces were found for out-of-band
          None of the TCP networks specified to be included
          NCCL WARN .*(Could not get address for|Invalid NCCL_COMM_ID|No IP interface found)
          Open MPI failed an OFI Libfabric library call
          Failed to receive UCX worker address
          assign_context command failed
          No sockets were able to be opened on the available protocols
          out-of-band communications resulted in no networks
      - says: the traffic between ranks went to a proxy
        survivable: true
        strength: symptom
        advice: Unset http_proxy and https_proxy in the job, or add the nodes to no_proxy.
        match: |
          scheme not supported in proxy URI
          cannot parse value of '?https?_proxy
          HTTP proxy (returned response code|handshake with .*failed)
      - says: a port is already in use
        survivable: true
        advice: Another job or a leftover process holds the port. Let the program pick a free one.
        match: |
          Address already in use
          EADDRINUSE
          Error: on \S+ port: \d+ already in use
          No address added out of total
          Could not start gRPC server
          server socket has failed to (listen|bind)
          Failed to bind to address
          port \S+ but another process is utilizing it
      - says: the fabric failed
        match: |
          NET/(IB|OFI)\s*:? .*(Got completion|completed with error|completion with error|Got async (event|error)\s*: (port.err|.*fatal|.*catastrophic))
          IBV_WC_(?!SUCCESS)\w+_ERR
          Transport retry count exceeded
          RETRY EXCEEDED ERROR
          InfiniBand retry count between two MPI processes has been exceeded
          \bibv_(?!open_device|query_)\w+(\(.*\))? failed
          UCX ERROR .*(failed to register|uct_iface_open|ibv_|rdma_|mlx5|Endpoint timeout|Input/output error)
          OFI (poll|tagged \w+) failed
          mlx5: \S+ got completion with error
          MPIDI_OFI_handle_cq_error
          error polling \w+ CQ with status
          Transport retry counter exceeded
          Failed to modify UD QP
          Unable to (create|register) .*(queue pair|memory region)
          PSM2? .*(can't open|could not open|Ran out of)
          (Local|Remote) (QP operation|protection|length|access|invalid request|operation) (error )?on mlx\d
          \(openib\) BTL failed to initialize while trying to allocate some locked memory
          \bfi_(enable|mr_reg\w*|av_insert|cq_open)\S* .*(failed|returned -\d)
          NET/IB\s*: .*(async fatal event|Remote \w+ device is incompatible)
          UCX ERROR .*completion with error
          send completion with error
          occurred in attempting to make network progress
          CM_\w+: RETRIES EXHAUSTED
          unexpected .*\bDAPL \w+ event
          Flow control triggered .*Software endpoint mode required
          fabric is not available and fallback fabric is not enabled
      - says: a fabric device could not be opened
        # The others may be enough.
        survivable: true
        match: |
          \bibv_(open_device|query_\w+)(\(.*\))? failed
          NCCL WARN NET/IB\s*: Unable to open device
      - says: a rank could not reach the others
        survivable: true
        strength: symptom
        match: |
          failed to connect to all addresses
          Error\b.*(No route to host|Network is unreachable|Connection (timed out|refused))
          Error\b.*(Name or service not known|Temporary failure in name resolution)
          DNS resolution failed
          DEADLINE.?EXCEEDED...(GRPC error|remote target|Barrier timed out|coordination service)
          NCCL WARN (NET/(?!OFI)|Net :|socket(?!Progress: Connection closed))(?!.*(closed by|reset by|plugin|falling back))
          ncclSystemError
          (NCCL|ncclCommInitRank).*unhandled system error
          UnavailableError: .*(Connect Failed|OS Error|Trying to connect an http1)
          Timed out (initializing process group|after \d+ seconds waiting for clients)
          DistNetworkError(?!.*(reset by peer|Broken pipe|0 bytes|closed))
          RendezvousConnectionError
          Timed out waiting for (all hosts|tasks) to start
          timed out waiting for all \d+ members to join
          Ping failed, invalid value returned from server
          HTTP (GET|PUT) request failed too many times
          Check failed: .*connect
          gloo::IoException(?![\s\S]{0,400}(closed by|reset by|Timed out waiting))
          UCX ERROR (?!.*(reset by|closed by))
          DistStoreError
          (TCPStore|store->get).*(timed out|timeout|failed to connect)
          RendezvousTimeoutError
          connect\(\) timed out
          socket\.gaierror
          Failed to connect to (the )?(coordination|remote host|master)
          Failed to (get|retrieve) .*ncclUniqueId.*(timeout|timed out)
          Getting local IP address failed
          Unable to connect to (peer|host)
          error was raised while a session was being created(.{0,400})Error: (OS Error|Connect Failed|Socket closed|failed to connect)
          CreateSession (still waiting for response|failed because worker)
          NCCL WARN (Message truncated|Bootstrap|Call to (connect|accept|bind|listen|recv|send|getsockname))(?!.*(closed by|reset by))
          Timeout waiting for the cluster
          Error: (\[Errno \d+\] )?(Socket Timeout|Cannot assign requested address|Address family not supported)
          The client socket has failed to connect to .*(timed out|No route)
          Wait timeout (after \d+ seconds )?for key\(s\)
          Error: waitForInput: socket .*timed out after
          DEADLINE_EXCEEDED...(RegisterTask|CoordinationService)
          is setting up NCCL communicator and retrieving ncclUniqueId .*(timeout|timed out)
          wait timeout after \d+ms, keys:
          Last error: (Net :|NET/|socket)(?!.*(closed by|reset by))
      - says: a connection failed
        survivable: true
        strength: symptom
        # Programs survive these, so they are not blamed for an exception that says something else.
        unless: &exception |
          ^(\S*[\x20\t:])?[\w.]*(?=(?-i:Error))Error: \S
        match: |
          No route to host
          Network is unreachable
          Connection (timed out|refused)
          Name or service not known
          Temporary failure in name resolution
      - says: a rank lost its connection to another
        survivable: true
        strength: echo
        advice: >-
          This is usually the echo of another rank's end, so read that rank's log first. If no rank failed before, check
          the links between the nodes.
        match: |
          Connection (reset|closed) by (remote )?peer
          Horovod has been shut down
          remote process exited or there was a network error
          ncclRemoteError
          Unavailable\w*: .*Socket closed
          (ORTE|PRR?TE) has lost communication with a remote daemon
          An MPI communication peer process has unexpectedly disconnected
          Read error \S+ Connection
          Coordination service.*(heartbeat timeout|disconnected)
          tasks are unhealthy \(stopped sending heartbeats
          mca_btl_tcp_frag_\w+: \w+ (failed|error)
          cluster check alive failed
          A critical communication path was lost
          failed to receive scheduled heartbeat communications
          DistNetworkError: .*(0 bytes|Broken pipe|Connection was likely closed)
          ncclInternalError: ...Connection (reset|closed) by
      - says: NCCL's libfabric plugin failed
        survivable: true
        strength: symptom
        unless: |
          Using network Socket
          NCCL INFO .*Init COMPLETE
        match: |
          NCCL WARN NET/OFI
          NET/OFI .*(Unable to find a protocol|Couldn't open a fabric|initialization failed)
      - says: Ray could not reach its head node
        survivable: true
        strength: symptom
        advice: >-
          Check that `ray start --head` still runs, and that every node can reach its address and port. If it has died,
          read gcs_server.out in Ray's log folder on that node.
        match: |
          Failed to connect to GCS(?! at address)
          Timed out while waiting for GCS to become available
      - says: NVSHMEM could not connect the ranks
        strength: symptom
        advice: >-
          Check NVSHMEM_HCA_LIST, NVSHMEM_IB_GID_INDEX and NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME, and that nvidia_peermem is
          loaded on those nodes. NVSHMEM_DEBUG=INFO shows which transports were tried.
        match: |
          nvshmem (setup connections|detect topo) failed
          non-zero status: \d+ (connect EPS|building transport map) failed
      - says: a rank lost its connection to PyTorch's store
        strength: echo
        advice: Rank 0 or torchrun holds the store, and has probably ended. Read its log first.
        # Ranks that are slow to exit say this at the end of a healthy job too.
        unless: |
          ^(\S*[\x20\t:])?[\w.]*(?=(?-i:Error))Error: \S
          \b(training|job|run) (has |is |was )?(completed?|finished|done)\b
          \btrain_runtime\W{1,20}\d
          Trainer\.fit\W stopped
          Processed prompts: 100%
        match: |
          Failed to check the "should dump" flag on TCPStore
      - says: the first collective did not deliver another rank's data
        strength: echo
        advice: >-
          DDP counted 0 parameters on another rank, so that rank's answer did not arrive. Read its log first. Then check
          NCCL_SOCKET_IFNAME and NCCL_IB_HCA, with NCCL_DEBUG=INFO.
        match: |
          DDP expects same model across all ranks, .*has inconsistent 0 params

  slow-transport:
    means: The sums are right, but the ranks talked over sockets where the nodes have, or the stack expects, a faster network.
    advice: >-
      Read the NCCL INFO lines in the rank's log. Check NCCL_IB_DISABLE and NCCL_IB_HCA, that libibverbs or the aws-ofi-nccl
      plugin can be found, and that a container has the host's fabric libraries. If sockets are meant, set
      `expect.transport` to `sockets`.

  bad-binding:
    means: A rank got fewer CPUs than were asked for, or two ranks got the same GPU.
    advice: >-
      Check the launcher's binding (`--cpu-bind`, or `--bind-to none` for mpirun), Slurm's TaskPlugin and gres.conf, and
      whether a module sets CUDA_VISIBLE_DEVICES.
    signatures:
      - says: two ranks were given the same GPU
        match: |
          Duplicate GPU detected
          Multiple Ranks are using the same GPU

  container:
    means: The image or the container runtime is missing, or the container could not be started.
    advice: >-
      Start the image by hand on that node, for example with `apptainer exec IMAGE true`. Check that the image and
      every bind path can be read there, and that the runtime's module is loaded.
    tools:
      - name: Pyxis and Enroot
        seen: 'pyxis|enroot|\.sqsh|container-image'
        advice: >-
          Run `srun --container-image=IMAGE true` on that node, and read the lines that Pyxis quotes from Enroot's log.
          A local image needs a path that starts with / or ./. Check the mounts, the registry's credentials, the paths
          in enroot.conf, and that plugstack.conf loads Pyxis.
      - name: Shifter
        seen: 'shifter|FAILED to lookup'
        advice: >-
          Check with `shifterimg images` that the image was pulled, and that every volume can be read on that node.
      - name: Docker and Podman
        seen: 'podman|Docker daemon|from daemon|OCI runtime|docker: |device driver|nvidia-container-cli'
        advice: >-
          Start the image by hand on that node with the same runtime. Check that the user may use the runtime, that its
          storage is on a local disk, and that the GPU's container toolkit is installed.
    explained_by: driver-mismatch
    about: |
      \b(apptainer|singularity|enroot|pyxis|shifter|podman|containerd|runc|crun|squashfs)\b(?![/-])|\boci runtime|\.sif\b
    signatures:
      - says: the container runtime {runtime} is not on the PATH
        # Wrappers try one runtime after another.
        unless: &other_runtime (singularity|apptainer|podman)\S* version \d
        match: |
          \b(?P<runtime>singularity|apptainer|enroot|shifter|podman(-hpc)?|sarus|ch-run)\W{0,3}: (command )?not found
          \b(?P<runtime>singularity|apptainer|enroot|shifter|sarus)\W{0,3}: No such file or directory
          unrecognized option '--(?P<runtime>container)-image
          No such file or directory: \W(?P<runtime>singularity|apptainer|enroot|shifter|sarus|podman)\W?$
          (?P<runtime>singularity|apptainer) (command |executable )?(has to be available|is not installed|was not found)
          Command '(?P<runtime>singularity|apptainer)' not found
          run-(?P<runtime>singularity)\W{0,3}: No such file
      - says: the image {image|that was named} cannot be opened
        match: |
          could not open image <image>
          Image path <image> doesn't exist
          Image path does not exist
          image format not recognized
          (bad|invalid|wrong) SIF (magic|file|version)
          SIF image <image> is corrupted
          the image's architecture \(\w+\) could not run
          image targets '\w+', cannot run on
          failed to import docker image
          Unable to handle (docker|library|oras|shub)://\S* uri
          FAILED to lookup \w+ image
          Unknown image format/type
          While making image from oci registry
          did not resolve to an alias and no unqualified-search
          \[ERROR\] URL \S+/v2/\S+ returned error code
      - says: the container could not be started
        match: |
          container creation failed
          (Failed to|Could not|Unable to) (create|set ?up|unshare|join) (new )?(user|mount|\w+) namespace
          Could not write info to setgroups
          Failed to (set mount propagation|restore current working directory|create container process)
          Error while waiting event for user namespace
          user namespaces? (is |are )?(disabled|not (enabled|supported))
          No setuid installation found
          starter-suid\S* .*(setuid bit|not found|owned)
          failed to (mount squashfs|find loop device|attach loop device|set loop flags)
          No more available loop devices
          squashfuse\w* (exited|failed)
          pyxis: (container start failed|couldn't start container|child \d+ failed|failed to)
          required plugin spank_pyxis\.so
          enroot-\w+: failed
          nvidia-container-cli: \w+ error(?!.*driver not loaded)
          OCI runtime (create|exec|start) (failed|error)
          could not select device driver
          Cannot connect to the Docker daemon
          Couldn't determine user account information
          Failed to mount image
          ABORT\s*: Retval = 255
          cannot (set up|clone|re-exec).*(namespace|newuidmap)
          FAILED to (setup|set up|load|mount) (the )?(\w+ )?image
          network file system with user namespaces is not supported
          try resetting the pause process
          OCI runtime error
          FATAL:.*executable file not found in \$PATH
          Failed invoking the NEW\w+ namespace
          \[ERROR\] \S*/enroot/hooks\.d/\S+ exited
          permission denied while trying to connect to the Docker daemon
          root filesystem extraction failed
          max_user_namespaces .*(is set to|=) 0
      - says: the container runtime gave up
        survivable: true
        strength: symptom
        match: |
          ^\W{0,2}(\d+: |\d+m)?(?=(?-i:FATAL))FATAL(:\s\s\s|\s+\[U=)
          ^\W{0,2}(\d+: |\d+m)?(?=(?-i:ERROR))ERROR(\s\s:|\s+\[U=)
          Error response from daemon
          error: pyxis: (?!\s*\[(INFO|WARN))
          \benroot[\w-]*: (command not found|error)
          \[ERROR\] .*(enroot|\.sqsh)
          ^(?=(?-i:FATAL))FATAL:? .*(container|image|mount|namespace|overlay|squashfs|\.sif|sandbox|singularity|apptainer|fakeroot|\$PATH|while \w+ing)
          ^(?=(?-i:ERROR))ERROR\s*: (?!.*(GPU|driver)).*(container|squashfs|\.si[fm]|singularity|apptainer|loop device)
          \b(ch-run|shifter|sarus|podman)(\[\d+\])?: error
          Failed to pull (singularity|apptainer|docker) image
          \bFATAL:\s\s+(While|Unable|Failed|Could|No|Image|could not|kernel|stat|exec)\b
          error: .*SPANK plugin "pyxis"
          \bshifter\S*: .*(FAILED|No image specified)
          ^(?=(?-i:FATAL))FATAL: (permission denied|operation not permitted|no such file)
          /\.singularity\.d/\S+ .*(not found|No such file)
          ^exec /\S+: exec format error
          fuse: (device not found|failed to open /dev/fuse)
      - says: the container runtime docker is not on the PATH
        unless: *other_runtime
        match: |
          \bdocker\W{0,3}: (command )?not found

  filesystem:
    means: A file system was full, read-only, forbidden or failing.
    advice: Check the path's mount, quota and permissions on that node, as the job's user.
    tools:
      - name: MIOpen
        seen: 'MIOpen|MLOpen|accessing SQLite database'
        advice: >-
          MIOpen's cache does not work on a shared or read-only file system. Set MIOPEN_USER_DB_PATH and
          MIOPEN_CUSTOM_CACHE_DIR to a folder on the node's own disk, one for each job.
      - name: HDF5
        seen: 'HDF5|h5py|unable to (truncate a file|lock (the )?file)|file locking disabled'
        advice: >-
          Check that the file system has room, and that no other process has the file open. If it has no locks, set
          HDF5_USE_FILE_LOCKING=FALSE, or mount it with them (`flock` on Lustre).
      - name: Triton's and PyTorch's caches
        seen: 'triton|torchinductor|torch_extensions'
        advice: >-
          The cache of compiled code is on a file system that is full, or that many ranks share. Set TRITON_CACHE_DIR,
          TORCHINDUCTOR_CACHE_DIR and TORCH_EXTENSIONS_DIR to folders on the node's own disk.
    about: |
      \b(lustre|gpfs|nfs|quota|inodes?)\b(?!/)|file\s?system|(open|create|write|remove).*(file|director).*not permitted
    signatures:
      - says: a file system is full
        survivable: true
        match: |
          No space left on device
          (Disk )?quota exceeded
          database or disk is full
          \b(ENOSPC|EDQUOT)\b.*(error|fail|write)
          NoSpaceLeftError
          Not enough (free )?disk space
          there is not enough space for \S+ \(the shared-memory
          File size limit exceeded
          OSError: \d+ requested and \d+ written
      - says: a file system is failing
        survivable: true
        match: |
          Stale (NFS )?file handle
          Input/output error
          (?<!submission\sfailed:\s)Transport endpoint is not connected
          Cannot send after transport endpoint shutdown
          Remote I/O error
          Structure needs cleaning
          LustreError:
          nfs: server \S+ not responding
          Read-only file system
          Lustre: .*(evicted|Connection to \S+ .*was lost)
          (EXT4-fs|XFS|BTRFS) .*(error|corruption)
          Too many levels of symbolic links
          Error\b.*Host is down: \W?/
          Communication error on send: \W?/
          \[Errno 31\] Too many links
          mount\.(nfs4?|lustre): .*(denied|failed|timed out)
      - says: the file system refused a lock
        survivable: true
        advice: Put the file on the node's own disk, or mount the file system with locks (`flock` on Lustre).
        match: |
          unable to (truncate a file which is already open|lock (the )?file)
          file locking disabled on this file system
          No locks available
          (flock|lockf?)\b...\[Errno 38\] Function not implemented
          OperationalError: (database is locked|disk I/O error|locking protocol)
          Error\b.*(Failed|Unable) to (acquire|obtain|get) (a |the )?(file )?lock
          FileSystem does not appear to support flock
          ADIOI_\w*Set_lock
          SQLite database: (disk I/O error|database is locked|locking protocol)
          SQLite database: (database disk image is malformed|unable to open|attempt to write a readonly)
          sqlite_db\.cpp:\d+: .*unable to open database
          \[Errno (38|524)\] (Function not implemented|Unknown error 524)
      - says: Slurm could not create the job's output file
        match: |
          RaisedSignal:53
          Could not open std(out|err) file
          IO setup failed
          (FAILED|CANCELLED|ExitCode)[\s=|]+0:53\b
      - says: a file could not be opened or written
        survivable: true
        strength: symptom
        match: |
          (Error|Exception)\S*: .*Permission denied(?! \(\w|, please try)
          PermissionDeniedError
          \[Errno 1\] Operation not permitted
          Error: (Unable to|Can't|Failed to) (synchronously )?(create|write|flush|close) (file|data)
          PytorchStreamWriter failed writing
          Error while serializing: (I/O error|IoError)
          unexpected pos \d+ vs \d+
          No usable temporary directory found
          \[Errno 27\] File too large
          cannot create temp file
          OperationalError: (unable to open database file|attempt to write a readonly)
          NotWritableError
          \[Errno 36\] File name too long
          \[Errno 39\] Directory not empty: (?!\S*/pymp-)
          A call to mkdir was unable to create the desired directory
      - says: a file on NFS could not be removed, as it is still open
        survivable: true
        strength: symptom
        # Workers that tidy up at their exit print this and succeed, often with their tracebacks mixed together.
        unless: &tidying_up |
          line \d+, in (_run_finalizers|_remove_temp_dir)$
        match: |
          Device or resource busy: \S*\.nfs
      - says: access was refused
        survivable: true
        strength: symptom
        unless: *exception
        match: |
          (?<!FATAL:\s)Permission denied(?! \(\w|, please try)
          \b(mkdir|touch|cp|mv|ln): (cannot|failed to) (create|touch|move) .*No such file
          \b(chown|chmod|chgrp|cp|mv|ln|rm|mkdir): .*Operation not permitted
      - says: a file system is full or failing
        survivable: true
        # For a message that is translated or cut short.
        strength: symptom
        match: |
          \[Errno (5|28|30|116|122)\]
      - says: MIOpen cannot use its cache
        strength: symptom
        given: |
          miopenStatus(Internal|Unknown)Error
          MIOpen Error:
        match: |
          MIOpen.*(sqlite|SQLite database|lock file|filesystem error|File is unwritable)
      - says: a file in the cache of compiled code has gone, or is in use
        survivable: true
        match: |
          (FileNotFoundError:|FileExistsError:|Device or resource busy:) .*(\.triton/|triton[_/]cache|torchinductor_|inductor_cache/)
      - says: a library cannot be run from its file system
        survivable: true
        strength: symptom
        advice: Check whether that file system is mounted with `noexec`, and whether `ulimit -v` is unlimited.
        match: |
          Error: /\S+\.so: failed to map segment from shared object

  data-download:
    means: The program tried to download data, and the node cannot reach the server.
    advice: Compute nodes rarely reach the internet. Fetch the data on a login node, and point the program at that copy.
    tools:
      - name: A repository on Hugging Face
        seen: 'GatedRepo|gated repo|RepositoryNotFound|valid model identifier'
        advice: >-
          Check the repository's name, that the user may read it, and that the job has HF_TOKEN. A local path that does
          not exist is taken for the name of a repository.
      - name: Hugging Face
        seen: 'huggingface|hf\.co|LocalEntryNotFound|OfflineMode|HfHub|\bCAS '
        advice: >-
          Compute nodes rarely reach the internet. Download the model or data set on a login node into HF_HOME, and set
          HF_HUB_OFFLINE=1 in the job.
      - name: Weights & Biases
        seen: 'wandb'
        advice: >-
          Compute nodes rarely reach the internet. Set WANDB_MODE=offline in the job, and run `wandb sync` on a login
          node.
    about: |
      \bdownload(ing)?\b(?!/)|\bHTTP (error|code|status)\b|\bSSL\b
    signatures:
      - says: "{url|a file} could not be downloaded"
        survivable: true
        match: |
          URL fetch failure on (?P<url>\S+[^\s:])
          urlopen error
          urllib\S*\.(HTTP|URL|ContentTooShort)Error
          HTTPError: (HTTP Error )?\d{3}
          http\.client\.(RemoteDisconnected|IncompleteRead)
          HTTPSConnectionPool\(host='<url>'.*(Max retries|timed out)
          HTTPConnectionPool\(host='(?P<url>[\w-]+\.[\w.-]*[a-z])'.*(Max retries|timed out)
          requests\.exceptions\.(Connection|Proxy|SSL|ConnectTimeout|ReadTimeout)
          CERTIFICATE_VERIFY_FAILED
          Error downloading (?P<url>\S+)
          Failed to download(?! \(trying next)
          (Download|NonMatchingChecksum)Error\b.*(url|http|artifact)
          We couldn't connect to '(?P<url>[^']+)'
          Connection error, and we cannot find the requested files
          Error\b.*(check|sure).*your (internet|network) connection
          Error\b.*(downloading|to download|while fetching)
          OfflineModeIsEnabled
          Tunnel connection failed
          ProxyError\(
          NewConnectionError\(.*(Failed to establish|Failed to resolve)
          ConnectionError: Couldn't reach
          LocalEntryNotFoundError
          CondaHTTPError
          curl: \((6|7|28|35|56)\)
          unable to resolve host address
          Incomplete or corrupted file detected
          Error executing an HTTP request: libcurl(?!.*metadata)
          Failed to get url (?P<url>\S+[^\s.])
          Error\b.*(fetch|download|retriev)\w* .*https?://
          Error\b.*https?://.*(timed out|unreachable|Name or service|resolve|Forbidden|refused)(?!.*(metadata|localhost))
          Could not resolve (host|proxy): (?!metadata)
          failed: (Connection timed out|Network is unreachable)\.\s+Retrying
          ssl\.SSL\w*Error
          Temporary failure in name resolution.*https?://
          Could not fetch URL
          retrieval incomplete: got only
          Dataset not found.*download=True
          Connection broken: \w+\(
          Can't load (weights|config|the model|tokenizer) for...https://huggingface
          Can't load (weights|config|the model|tokenizer) for \S+ Make sure that
          ^HTTP Error [45]\d\d:
          Remote end closed connection without response
          \[SSL: [A-Z_]+\]
          IncompleteRead\(\d+ bytes read
          ConnectionError: \('Connection aborted
          Resolving (?P<url>\S+) \(\S+ failed:
          Connecting to (?P<url>\S+) \S+ failed:(?!.*\nConnecting to)
          unable to access '(?P<url>https?://[^']+)': .*(connect|resolve|timed out|SSL|proxy)
          httpx\.(Connect|Proxy|ReadTimeout)\w*
          Cannot connect to proxy
          Cannot find the requested files in the (disk|local) cache
          wandb: Network error \(\w+\), entering retry loop
          CommError: Run initialization has timed out
          SSL certificate problem
          Error: .*CAS (service|Client) error
          HfHubHTTPError: \S
          Error: [45]\d\d (Client|Server) Error: .*for url: https://
          Error: Consistency check failed: file should be of size
          ChunkedEncodingError: \S
      - says: "{url|a file} could not be downloaded"
        survivable: true
        match: |
          ^Downloading (data from )?(?P<url>https?://\S+)(.*\n){1,2}(Traceback.*\n(\s\s.*\n){0,40})?\S*(Timeout|Connection\w*|OS|gai)Error
          \[Errno socket error\]
          Error: .*(Unable|Failed|Could not) (to )?(connect to|reach|open) \W?(?P<url>https?://\S+)
          ^Downloading (data from )?(?P<url>https?://\S+)(.*\n){1,2}(Traceback.*\n(\s\s.*\n){0,40})?socket\.timeout
      - says: a download failed
        survivable: true
        given: |
          ", line \d+, in (get_file|urlretrieve|download\w*|_?maybe_download\w*|http_get|load_state_dict_from_url)$
          /urllib/request\.py", line
          /urllib3/connection\.py", line
        unless: /horovod/run(ner)?/
        match: |
          (Error|timeout)\b.*(Network is unreachable|timed out|Connection (refused|reset)|No route to host|Name or service not known|name resolution|getaddrinfo failed)
          File not found or corrupted
      - says: the server refused a download
        survivable: true
        match: |
          (GatedRepo|RepositoryNotFound)Error: \S
          Error: You are trying to access a gated repo
          is not a local folder and is not a valid model identifier

  time-limit:
    means: The job ran into its time limit.
    advice: >-
      See how far the job got. If it is just slow on these nodes, ask for more time. If it used to fit, look for a slow
      file system or a rank on the CPU.
    in_a_check: In the site file, that is `sbatch.time`.
    signatures:
      - says: the job reached its time limit
        strength: ending
        match: |
          DUE TO TIME\s?LIMIT
          has exceeded its time limit and its allocation has been revoked
          Time limit exhausted for JobId
          (State\W+|\d,?\s+|\|)(?=(?-i:TIMEOUT))TIMEOUT(?!\s?[=:])(?=[\s|,]|\((?!ms|s\))|$)
          Reason=TimeLimit
          job killed: walltime \d+ exceeded limit
          TERM_RUNLIMIT
          Job \d+ .*exceeded .*(time limit|wall\s?time)
          Job exceeded (its|the) wall\s?time
          exceeded (its |the )?(hard )?wall\s?clock (time|limit)
          \bjob (\S+ )?(has|is) timed.out
          not requeued because: timed.out
          status is: '(?=(?-i:TIMEOUT))TIMEOUT
          exceeded (its |the )?(running |wall )?time limit
          time limit for job execution has been reached

  stalled:
    means: Ranks waited for each other until a timeout, or no rank of a check reported progress for `limits.stall`.
    advice: >-
      Find the rank that did not arrive, and read its log: it may have failed, taken another branch, or been slow to
      read or save. Ranks that all wait for each other point to a firewall, a wrong interface or a proxy variable.
    in_a_check: The evidence has each rank's last step and Python stack; start with the rank that differs.
    signatures:
      - says: some ranks never joined a collective
        strength: echo
        match: |
          are waiting for remainder of ranks for more than
          One or more rank.* stalled for longer than
          Watchdog caught collective operation timeout
          Timed out waiting \d+ms for (recv|send) operation
          Timeout at NCCL work
          ProcessGroupNCCL's watchdog got stuck
          Heartbeat monitor timed out
          dump signal (due to|from) .*(collective )?timeout
          failed to pass monitoredBarrier
          WorkNCCL\(.*timed out in blocking wait
          Watchdog timeout \(self\.
          TimeoutError: RPC call to \w+ timed out
          Engine iteration timed out
          Termination timeout for .*exceeded
          Barrier timed out\.\s+(Barrier_id|Id): (?!\S*(PjRT_Client_Connect|Init))
      - says: XLA waits for ranks that have not arrived
        strength: warning
        survivable: true
        unless: |
          Thread is unstuck
        match: |
          This thread has been waiting for .*may be stuck
      - says: a collective did not finish
        strength: echo
        # The watchdog also says this after an error of NCCL's, which it then names.
        unless: nccl[a-z]+Error
        match: |
          failure detected by watchdog at work

  node-failure:
    means: A node died, or could not run the job.
    advice: Read `sinfo -R` and the node's slurmd and kernel logs, and keep it drained until it is mended. Then run again.
    about: |
      \b(prolog|epilog)\b|\bnodes?\b.*\b(down|drained|not responding|rebooted)\b
    signatures:
      - says: "{node|a node} failed under the job"
        strength: decisive
        match: |
          (srun|salloc): error: Node failure on (?P<node>[\w.,\[\]-]+)
          Killing JobId=\d+ on failed node <node>
          due to failure of node <node>
          DUE TO NODE FAILURE
          \bNODE_FAIL\b
          \bBOOT_FAIL\b
      - says: "{node|a node} could not run the job"
        match: |
          Task launch for \S+ failed on node <node>: (?!Unable to (satisfy|layout)|Invalid MPI|MPI plugin|Error configuring)
          Nodes? (?P<node>[\w.,\[\]-]+) (not responding|are still not ready)
          Something is wrong with the boot of the nodes
          execve\(\): \S*slurm_script: (No such file|Permission denied)
          (job )?prolog (failed|failure|error|hung)
          launch failed requeued held
          Node unexpectedly rebooted
          Epilog error
          Node \S+ (now )?(set DOWN|not responding, setting DOWN)
          batch job complete failure
          slurmd could not (execve job|create a batch directory)
          NodeDown\b
          received node failed( or halted)? event
          \[Hardware Error\]: .*(Machine Check|Uncorrected|fatal)
          Kernel panic - not syncing
          \s(down|drain(ed|ing)?|drng)\W.*Not responding
          Not responding \[\w+@\d
          node <node> reason set to: .*(fail|not responding|error)
          ERROR:\s+nhc:\s+Health check failed
          State=\w*DOWN\S*NOT_RESPONDING
          ResumeTimeout reached
          error: Node \S+ (has low|appears to have a different)
          Job \d+ (was )?(killed|requeued|terminated) .*node (fail|down)
          requeue job \S+ due to failure of node
          watchdog: BUG: soft lockup
          error: .*(task_?prolog|task_?epilog|prolog)\b.*(can\s?not be executed|No such file|failed|timed out)
          Could not run slurm task_prolog
          can't find address for host <node>, check slurm\.conf
          Prolog launch failure
          launch_failed_requeued_held
          SlurmdSpoolDir is full
          Reason=(Low (RealMemory|socket|CPUs|TmpDisk)|gres/gpu count)
          _slurm_rpc_node_registration node=<node>: Invalid argument
      - says: a node could not end the job's processes
        strength: symptom
        match: |
          JOB NOT ENDING WITH SIGNALS
          Kill task failed
      - says: srun lost its connection to a node
        strength: symptom
        match: |
          aborting, io error with slurmstepd on node

  wrong-result:
    means: The job ran, but a result is wrong, not a number, or missing.
    advice: >-
      Treat it as serious: users' jobs would be wrong without a word. Run the job again on the same nodes and on
      others, to tell hardware from software.
    signatures:
      - says: nccl-tests found wrong values
        match: |
          Out of bounds values\s*: [1-9]\d* FAILED
      - says: an OSU benchmark found wrong values
        match: |
          DATA VALIDATION ERROR: \S+ exited with status
      - says: training stopped at a value that is not a number
        strength: echo
        survivable: true
        advice: >-
          If it happens on one node only, suspect that node's GPU. If it happens on all, look at the data, the learning
          rate and the precision.
        match: |
          Error: .*found (NaN|Inf) in local (grad|forward loss)
          Error: .*\b(loss|gradients?)( value)? (is|became|contains?) (NaN|inf)\b
          Error: Function '\w+' returned nan values
          Exception: Current loss scale already at minimum
          Loss is (nan|inf), stopping training

  not-converged:
    means: Training ran, but did not reach the accuracy that a sound stack reaches.
    advice: >-
      Look at the curves in the report. With the bundled data and settings, suspect the framework's build or the GPU. With
      your own, check the data and `epochs`.

  too-slow:
    means: A speed is below the minimum in the site file.
    advice: >-
      Check that the job had its nodes to itself, and look at clocks, throttling and binding. `seatrial compare` shows what
      changed since a good run.

  poor-scaling:
    means: Throughput on several nodes is below `min_efficiency` of what the smallest job predicts.
    advice: Look at the allreduce bandwidth on the same nodes, and at which transport was used. A sweep finds one slow node.

  out-of-range:
    means: A metric is outside the `min` or `max` that the site file gives it.
    advice: Read the job's output. Correct the bound if the new value is right.

  regression:
    means: A speed is clearly worse than in this site's earlier runs.
    advice: >-
      `seatrial compare` shows what changed since a good run. If the new speed is to be the norm, say so with
      `seatrial accept`.

  slow-node:
    means: In a sweep, one node computed, or talked to known-good partners, clearly slower than the others of its type.
    advice: Drain the node, and check its clocks, temperatures, memory and leftover processes.

  bad-link:
    means: >-
      In a sweep, two nodes failed or were clearly slow together, though each works with another partner, or there was no
      good node to tell them apart.
    advice: "Look at what lies between the two: cables, switches, routes and firewall rules."

  unknown:
    means: The job failed, and the evidence does not settle why.
    advice: Start from the last error in the evidence, then read the logs.
    in_a_check: If the message is one that your site knows, add it under `signatures` in the site file.
    signatures:
      - says: a rank died of a segmentation fault
        strength: echo
        advice: Run the job again with PYTHONFAULTHANDLER=1, which shows where that rank was.
        match: |
          failed \(exitcode: -11\) local_rank
          exits with return code = -11\b
          process \d+ terminated with signal SIGSEGV
          Root Cause \(first observed failure\):...Signal 11 \(SIGSEGV\)
      - says: the path of a socket is too long
        strength: echo
        survivable: true
        advice: A socket's path may have 107 bytes. Set TMPDIR to a short path on the node's own disk, and RAY_TMPDIR for Ray.
        match: |
          AF_UNIX path (too long|length cannot exceed)
          ipc path \S+ is longer than \d+ characters
      - says: a rank was killed by SIGKILL
        strength: echo
        advice: >-
          The usual sender is the kernel, when memory runs out, but the log does not prove it. Compare MaxRSS in `sacct
          -j JOB` with the job's memory, and read that node's `dmesg`.
        match: |
          failed \(exitcode: -9\) local_rank
          exits with return code = -9\b
          process \d+ terminated with signal SIGKILL
          Child process with PID \d+ terminated with code -9\b
          Root Cause \(first observed failure\):...Signal 9 \(SIGKILL\)
      - says: ""
        strength: echo
        match: |
          ^(\S*[\x20\t:])?[\w.]*(?=(?-i:Error))Error(: |$)(?!\s*\[Errno (16|39)\] .*(busy: \S*\.nfs|/pymp-))
          ^(\S*[\x20\t:])?[\w.]*(?=(?-i:Exception))Exception: \S
          Segmentation fault
          \bBus error
          Fatal Python error
          \(core dumped\)
          terminate called (after|without)
          Check failed:
          srun: error: \S+ tasks? \S+ (Exited with exit code|Aborted|Killed)
          line \d+:\s+\d+ Killed\b
          ^Killed$
          exited on signal \d
          Terminating (job step|StepId)
          DUE TO TASK FAILURE
          exited with non-zero status
          BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
          MPI_ABORT was invoked
          Fatal error in (P?MPI_|internal_)
          MPICH ERROR \[Rank
          execve\(\):
          can't open file .*\[Errno
          Lmod has detected the following error
          \*\*\* Error in \S+: \w
          double free or corruption
          \*\*\* Process received signal
          Primary job terminated normally, but
          Test (NCCL|CUDA) failure
          noticed that the job aborted
          Per user-direction, the job has been aborted
          has exited due to process rank
          ChildFailedError
          ProcessExitedException
          failed \(exitcode: -?\d+\) local_rank
          exits with return code = -?[1-9]
          Child process with PID \d+ terminated with code
          forrtl: (severe|error)
          Program received signal SIG
          Caught signal \d+ \(
          panicked at \S
          LLVM ERROR: \S
          Assertion \W.*\W failed
          (free|malloc|munmap_chunk|realloc)\(\): (invalid|corrupted|unaligned)
          stack smashing detected
          \bSIG(SEGV|ABRT|BUS|FPE)\W? received
          Non-OK-status: \S
          thread panicked while
          ^Aborted$
          application called MPI_Abort
          nccl(Internal|UnhandledCuda)Error
          nccl(InvalidUsage|InvalidArgument):
      - says: ""
        strength: clue
        match: |
          srun: (error|fatal):
      - says: ""
        strength: clue
        unless: *tidying_up
        match: |
          Traceback \(most recent call last\)
      - says: ""
        strength: clue
        survivable: true
        match: |
          line \d+: .*No such file or directory
      - says: ""
        strength: echo
        survivable: true
        unless: *other_runtime
        match: |
          : command not found
      - says: ""
        # An exception after a progress bar, or after a prefix that a logger or a wrapper has added.
        strength: echo
        survivable: true
        match: |
          \B(?=(?-i:E))(Error:|Exception:) (?!\[Errno (16|39)\] .*(busy: \S*\.nfs|/pymp-))\S
      - says: ""
        strength: clue
        # vLLM also says this when a script exits after its last prompt.
        unless: |
          Processed prompts: 100%
        match: |
          died unexpectedly, shutting down client
      - says: ""
        # Words that say that something ended badly. They never outrank a message that says why.
        strength: clue
        survivable: true
        match: |
          (?<![\w=/.-])(?=(?-i:FATAL|CRITICAL|PANIC))(FATAL|CRITICAL|PANIC)\b(?![=/.,|-])
          \bfatal( error)?\s?: \S
          \b(job|task|step|run|process|execution|pipeline|workflow|training) (\S+ )?(was |has been |has |is )?(aborted|killed|crashed)\b(?!\s?[=:]\s?(0|no|false))
          (?<!if\sthe\s)\b(job|task|execution|pipeline|workflow|training|command) (\S+ )?(has )?failed\b(?!\s?[=:]\s?(0|no|false))
          \bAborted by \w
          \b(died|exited|terminated) unexpectedly\b(?!, shutting down client)
          \bThe (program|process|job) will (now )?(terminate|abort)\W{0,3}$
          \b(failed|error)[,.;] (exiting|aborting|terminating)\b
          \b(exiting|aborting|terminating) due to (an? |the )?(\w+ )?(error|failure|exception)
          \baborted with (exit |error )?code [1-9]
          \b(uncaught|unhandled) exception\b(?! handler)
          NCCL WARN (Cuda|HIP) failure(?!.*shutting down)
          \bRayTaskError\(\w
          The actor (is dead|died) (because|unexpectedly)
          \bAborting\W{0,3}$
          \b(exited|exiting|terminated|failed|finished|ended) with (an? )?(non-zero )?(exit |error |return )?(code|status)\W{1,3}[1-9]
          non-zero exit (code|status)
          \bExit.?(status|code)\s*[=:]\s*-?[1-9]
          (State|status)\W{1,9}(?=(?-i:FAILED))FAILED
          Error executing (job|process|rule)
          ^Error in rule \S
          ^Terminated$
          line \d+:\s+\d+ (Terminated|Aborted)\b
          ^([a-z_]\w*\.){1,8}(errors|exceptions)\.\w+: \S
          \brank \d+ (died from signal|exited with code [1-9])
          \bmake\S*: \*\*\* .*(Error|Stop)
          CMake Error\b
          Execution halted
          compilation terminated
          ^\S+\.py: error: \S
          : syntax error\b
          : unbound variable
          : bad interpreter

  submit-rejected:
    means: Slurm refused the job.
    advice: >-
      The message has the scheduler's own words. Correct the account, partition, QOS, constraint or GPU request.
      `sbatch --test-only` tries a request without running it.
    in_a_check: >-
      The request is under `sbatch` in the site file, and `--site-plan` has Slurm try every job. sbatch ran in a clean
      environment: if a wrapper of your site's needs a variable, name it under `pass_env`.
    explained_by: scheduler-unavailable
    signatures:
      - says: "Slurm refused the job{reason}"
        match: |
          Batch job submission failed(?P<reason>: .*$)
          Job submit/allocate failed(?P<reason>: .*$)
          Unable to allocate resources(?!: Job/step already)(?P<reason>: .*$)
          \ballocation failure(?P<reason>: .*$)
          Job violates accounting/QOS policy
          Invalid account or account/partition combination
          Requested node configuration is not available
          srun: error: invalid partition
          Requested time limit is invalid
          Memory specification can not be satisfied
          invalid partition (name )?specified
          Invalid (qos|feature) specification
          srun: error: ((QOS|Assoc)(Max|Min|Grp)\w+|Invalid generic resource|Job submit)
          ^(QOS|Assoc)(Max|Min)\w+$
          User's group not permitted to use this partition
          No partition specified or system default partition
          Requested (reservation is invalid|partition configuration not available|nodes not in this partition)
          Access denied to requested reservation
          Job dependency problem
          (Node|CPU|Task) count specification invalid
          Invalid (wckey|license|job array) specification
      - says: Slurm refused the job
        strength: symptom
        # A site's submit filter prints its notices as errors.
        unless: |
          Submitted batch job \d
          Granted job allocation \d
        match: |
          \bsbatch(\.\w+)?: (error|fatal): \S
          \bsalloc: (error|fatal): \S
          \b(sbatch|salloc): (unrecognized|invalid) option
          \bqsub: (submit error|Job (rejected|exceeds|violates)|Unknown queue|would exceed)
          \b(sbatch|salloc): (option requires an argument|invalid \w+|Invalid directive)
          \bqsub: .*aborting job submission

  never-started:
    means: The job was accepted, but could not start within `limits.queue_wait`, or waited for something that cannot happen.
    advice: >-
      Look at the pending reason, and at `sinfo` for the partition. Correct the request if it exceeds a limit. A
      partition may also deny the job's account or QOS: `scontrol show partition NAME` lists those that it allows and
      denies.
    in_a_check: Raise `limits.queue_wait` if the queue is just long.
    signatures:
      - says: the job waits for something that cannot happen
        strength: symptom
        match: |
          DependencyNeverSatisfied
          \bPartition(Time|Node)Limit\b
      - says: the job waits for nodes or a partition that it cannot have
        strength: symptom
        survivable: true
        unless: has been allocated resources
        match: |
          (\(|Reason=)(ReqNodeNotAvail|BadConstraints|PartitionDown|PartitionInactive)\b
          Job's.(account|QOS).not.permitted.to.use.this.partition

  scheduler-unavailable:
    means: Slurm's controller, its database or munge did not answer.
    advice: Run `scontrol ping` on the same machine, and check slurmctld, slurmdbd, munge and the clocks. Then run again.
    about: |
      \b(slurmctld|slurmdbd|munge|munged|slurm controller)\b(?!/)
    signatures:
      - says: Slurm did not answer
        survivable: true
        match: |
          Unable to contact slurm controller
          (sbatch|squeue|sinfo|salloc|scancel|scontrol|sacct|slurm_load|Unable to (allocate|confirm|create)).*Socket timed out on send/recv
          (sbatch|squeue|sinfo|salloc|scancel|scontrol|sacct|slurm_load|Unable to (allocate|confirm|create)).*Zero Bytes were transmitted or received
          Could not establish a configuration source
          DNS SRV lookup failed
          Unable to (process|establish) (configuration file|control machine address)
          s_p_parse_file: .*slurm\.conf
          slurm_receive_msg\b.*(timed out|Zero Bytes|Connection)
          slurmdbd: .*(Connection refused|DBD_\w+ failure|Sending PersistInit)
          Munge (encode|decode) failed
          If munged is up, restart with
          Protocol authentication error
          slurm_persist_conn_open\w*: .*(failed|something happened)
          Problem talking to the database
          Sending PersistInit msg
          Slurmctld\S* at \S+ (is|are) \S*DOWN
          slurm_load_\w+(:| error:) (?!Invalid job id)\S
          Slurm backup controller in standby mode
          error: .*Rate limit exceeded, please retry
          (submission failed|allocate failed|allocate resources): (Resource temporarily unavailable|Unexpected (message received|missing socket)|Communication \w+ failure|Message (send|receive) failure|Incompatible versions|Connection (refused|reset|timed out)|Insane message length|Transport endpoint|Invalid authentication)
          (sbatch|squeue|sinfo|salloc|scancel|scontrol|sacct\w*): error: .*(Invalid authentication credential|Communication connection failure|Protocol version|Unable to connect|Connection (refused|timed out|reset)|auth/\w+|get_addr_info|Unable to resolve)
          error: slurmdbd: \w
          Parse error in file \S*slurm\.conf
          Slurm controller not responding
          Invalid user for SlurmUser
          \b(munge|unmunge): Error: Failed to (access|connect)
          accounting_storage/slurmdbd: .*(DBD_\w+|fail)
          error: slurm_set_addr: Unable to (resolve|establish)
          cannot (find|create) (auth|cred) (plugin|context)
      - says: Slurm did not answer
        survivable: true
        strength: symptom
        match: |
          Socket timed out on send/recv operation
          Zero Bytes were transmitted or received
          Slurm temporarily unable to accept job
      - says: Slurm keeps no accounting, so sacct has nothing to tell
        strength: warning
        advice: Use `squeue --states=all` or `scontrol show job` instead, or set up slurmdbd.
        match: |
          Slurm accounting storage is disabled
      - says: "{program} is not on the PATH"
        strength: symptom
        advice: Run this on a login node of the cluster, or load the module that provides Slurm.
        match: |
          \b(?P<program>sbatch|squeue|sacct|salloc|sinfo|scontrol): (command )?not found
          No such file or directory: '(?P<program>sbatch|squeue|sacct|salloc|sinfo|scontrol)'

  preempted:
    means: Slurm gave the job's nodes to another job, or requeued it, more often than `limits.retries` allows.
    advice: Use a QOS, partition or reservation that is not preempted, or run at a quieter hour.
    signatures:
      - says: the job was preempted
        strength: decisive
        match: |
          DUE TO PREEMPTION
          \bjob( \d+)? (is|was|has been) pre-?empted
          (State\W+|\d\s+|\|)(?=(?-i:PREEMPTED))PREEMPTED
          \bpreempted by (job|a higher)
          status is: '(?=(?-i:PREEMPTED))PREEMPTED
      - says: the job was requeued
        strength: ending
        match: |
          DUE TO JOB REQUEUE
      - says: Lightning requeued the job after a signal
        strength: ending
        survivable: true
        advice: >-
          Slurm sends this signal before the time limit if the job has `--signal`, and may send it before a preemption.
          The job starts again from its checkpoint: see `sacct --duplicates -j JOB`.
        match: |
          Requeued SLURM job: \d

  cancelled:
    means: Someone cancelled the job.
    advice: >-
      `sacct -j JOB -o state%30` says who. Run the job again.
    signatures:
      - says: the job was cancelled
        strength: ending
        match: |
          CANCELLED by \d+
          \*\*\* JOB \S+ (ON \S+ )?CANCELLED AT \S+ (\*\*\*|DUE to SIGNAL|on \S+ \*\*\*)
      - says: the job was cancelled
        strength: echo
        match: |
          \*\*\* (JOB|STEP) \S+ (ON \S+ )?CANCELLED AT(?!.*TASK FAILURE)
          srun: forcing job termination
          srun: Force Terminated (job|JobId|StepId)
          srun: (interrupt|sending Ctrl-C)
          srun: Job step aborted
          Job has been cancelled
          (State\W+|\s|\|)(?=(?-i:CANCELLED))CANCELLED(\+?\s+\d+:\d|\+?\||,\sExitCode|\s\(exit\scode)
          JobState=CANCELLED
          REQUEST_KILL_JOB JobId=\d+ uid
          Unable to allocate resources: Job/step already completing
      - says: the job's allocation was revoked
        strength: echo
        unless: |
          Relinquishing job allocation
        match: |
          Job allocation \d+ has been revoked
      - says: a signal from outside stopped the program
        strength: echo
        advice: >-
          `sacct -j JOB -o state%30` says whether the scheduler sent it. Signal 1 comes from a closed terminal, and
          signal 2 from Ctrl-C. If another node failed first, read that node's log.
        match: |
          Received (Signals\.SIG\w+|\d+) death signal
          SignalException: Process \d+ got signal: (1|2|15)\b
          ^KeyboardInterrupt$
          Detected KeyboardInterrupt, attempting graceful shutdown
          Received SIGTERM: 15

  interrupted:
    means: The run was stopped, by a signal or by `-x`, before this check had a result.
    advice: Run again; `--lf` selects the checks that did not pass.

  data-missing:
    means: A data file is absent, unreadable or cut short.
    advice: Stage the data again where the compute nodes can read it. Scratch may have been purged.
    in_a_check: Or correct the check's `data`.
    signatures:
      - says: a data file is damaged or cut short
        strength: symptom
        match: |
          BadZipFile
          Compressed file ended before the end-of-stream marker
          DataLossError: .*(truncated|corrupted) record
          pickle data was truncated
          Unable to (synchronously )?open file \(truncated file
          Error: (CRC check failed|Not a gzipped file|Bad CRC-32)
          BadGzipFile
          PytorchStreamReader failed reading zip archive
          Error while deserializing header: (HeaderTooLarge|MetadataIncompleteBuffer|HeaderTooSmall|incomplete metadata)
      - says: a data file is damaged or cut short
        # Programs skip a bad sample, and a pipe to a worker that has died reads like a short file.
        strength: echo
        survivable: true
        match: |
          UnpicklingError: invalid load key
          Error: (No data left in file|image file is truncated)
          Parquet magic bytes not found
          Unable to (synchronously )?open file \(file signature not found
          ReadError: (unexpected end of data|truncated header|empty file)
      - says: "{file|a data file} does not exist"
        strength: echo
        survivable: true
        match: |
          FileNotFoundError: .*(No such file or directory:|Unable to find) ['"]?(?P<file>[^\s'"]+\.(np[yz]|h5|hdf5|pth?|ckpt|safetensors|parquet|arrow|tfrecords?|csv|jsonl|pkl|tar|gz|zip|jpe?g|png|wav|idx|bin))['"]?$
          FileNotFoundError: .*No such file or directory: '(?P<file>\S*\b(data|datasets?)/[^\s']*)'
          FileNotFoundError: .*(Couldn't find any (class folder|data file)|Unable to (synchronously )?open file)
          Error no file named \S+ .*found in directory
          NO_SUCHFILE : Load model from <file> failed

  workdir-unusable:
    means: The run folder is full, read-only, or not shared with the compute nodes.
    advice: Point `workdir` at a file system with room that both the login node and the compute nodes can write.
    signatures:
      - says: a node cannot see the run folder
        match: |
          /rank\.sh: (No such file or directory|Permission denied)
