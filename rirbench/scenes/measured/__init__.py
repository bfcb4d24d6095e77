"""The origins that read measured responses."""
