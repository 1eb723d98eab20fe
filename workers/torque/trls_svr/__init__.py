"""TRLS-SVR (Fu et al., Energies 15(8):2907, 2022), in the order of the paper.

kernel            scaling and the feature map φ       equation 18
modes             working modes by SVR-FCM            section 2.2, equations 1-3
common_knowledge  the w0 that the modes share         section 2.3, equations 6-11
fresh_model       w_t, held near w0                   section 2.4, equations 12-17
model             these steps in turn, and the choice of μ
"""
