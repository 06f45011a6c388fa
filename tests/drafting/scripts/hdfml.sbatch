#!/bin/bash

# who and where
#SBATCH --account=proj
#SBATCH --partition=gpu
#SBATCH --mail-type=END
#SBATCH --mail-user=
#SBATCH --time=0-00:20

# how much
#SBATCH --nodes=2 --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --exclusive

unset HTTPS_PROXY https_proxy
ml --force purge
ml Stages/2024 GCC/12.3.0  CUDA/12
source $HOME/envs/vision/bin/activate
export TF_USE_LEGACY_KERAS=1

echo "started on $SLURMD_NODENAME at $(date)"

export OMP_NUM_THREADS=1
if [ "${SLURM_CPUS_PER_TASK:-0}" -gt 1 ] ; then
  export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
fi
export CUDA_VISIBLE_DEVICES="0,1,2,3"

shards='/data/tiles/'
RUN="segment.py \
    --shards $shards"
srun python -u $RUN
