"""What leaves the product: corrected submissions, tables, pictures and the report."""
