"""Reading of predictions for a dataset that has no evaluation server, such as class folders.

Such a dataset prescribes no image order and no class numbering, so all common ones are accepted.
"""
