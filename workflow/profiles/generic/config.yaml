# snakemake --profile workflow/profiles/generic
# For another scheduler than SLURM, change the two commands and status.sh. Submitting must print the job's id.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
  --output=.snakemake/job-%j.log
cluster-generic-cancel-cmd: scancel
cluster-generic-status-cmd: status.sh # without it, a job that the scheduler kills is awaited for ever
jobs: 50 # submissions in the queue at once
cores: 4 # the most that one submission asks for
local-cores: 4 # for downloads, which run where Snakemake does
keep-going: true
retries: 2 # memory and time double on each
latency-wait: 60
# How many short jobs share a submission.
group-components:
  preparation: 60
  outputs: 60
  robust: 20
  mcc_rss: 20
  mse_rss: 20
  qr: 20
  pod: 20
  rs: 20
  sr: 20
  climatology: 20
  random_regression: 20
