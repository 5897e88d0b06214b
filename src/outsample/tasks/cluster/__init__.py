"""Which assets, or rows, belong together?"""
