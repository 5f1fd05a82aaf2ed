"""The experiments of Abu Alsheikh et al. (2015), as jobs of the workflow (workflow/rules/codec.smk)."""
