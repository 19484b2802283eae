"""Does a result survive once leaked data are removed, compared with removing as much at random?"""
