"""The pipeline's stages. Each runs directly, or as `total-recall <stage>`."""
