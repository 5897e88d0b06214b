"""What few things move all these series?"""
