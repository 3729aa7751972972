"""Does synthetic data make better strategies? A walk forward through real history finds out."""
