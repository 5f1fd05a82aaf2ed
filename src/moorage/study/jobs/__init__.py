"""What each rule of the workflow runs: files in, files out."""
