// Stands for one of the libraries that cuDNN is split into, which only has to be there.

const char double_cudnn_part = 0;
