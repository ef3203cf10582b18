"""One module for each screen. All but the overview are imported when first opened."""
