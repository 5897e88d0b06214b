"""Which assets beat the others next?"""
