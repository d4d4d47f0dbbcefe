"""What every page is made of: lists, live parts, forms, refusals and components."""
