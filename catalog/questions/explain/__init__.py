"""Why a number may be wrong."""
