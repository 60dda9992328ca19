"""How the periods of a fit's own rows differed from each other, which is what new rows are held against."""
