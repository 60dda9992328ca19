"""The parts of which `plot_image` and `plot_terminal` make a picture."""
