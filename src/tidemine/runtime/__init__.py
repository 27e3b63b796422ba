"""What every layer needs: errors, messages, kernels, threads and limits."""
