"""What each plot shows, as points and lines. `render` draws them."""
