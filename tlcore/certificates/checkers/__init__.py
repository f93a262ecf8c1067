"""What must be trusted for a certificate. Nothing here imports a prover."""
