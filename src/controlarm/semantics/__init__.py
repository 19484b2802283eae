"""Categories, hard negatives and shifts: does a fit tell items apart, or only their categories?"""
