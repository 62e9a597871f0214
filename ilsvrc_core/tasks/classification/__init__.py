"""Classification (cls) and localization (loc): up to five labels per image, with boxes in loc."""
