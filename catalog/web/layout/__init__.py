"""A layered drawing from left to right: layers, then order within them, then coordinates."""
