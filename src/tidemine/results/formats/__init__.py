"""The file formats of results. Each module can ``write`` a result and ``read`` a table back."""
