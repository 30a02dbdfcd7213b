; The start of each assembly test that has no memory model of its own. The test defines %main.
; %out and %in are buffers of uint; a RUN fills %in with 7, 3, -5, 1.5 and 11 to 18.
OpCapability Shader
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %out "out"
OpName %in "in"
OpDecorate %words ArrayStride 4
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %out DescriptorSet 0
OpDecorate %out Binding 0
OpDecorate %in DescriptorSet 0
OpDecorate %in Binding 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%true = OpConstantTrue %bool
%false = OpConstantFalse %bool
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%u4 = OpConstant %uint 4
%u5 = OpConstant %uint 5
%words = OpTypeRuntimeArray %uint
%Buffer = OpTypeStruct %words
%buffer_ptr = OpTypePointer StorageBuffer %Buffer
%word_ptr = OpTypePointer StorageBuffer %uint
%local_ptr = OpTypePointer Function %uint
%private_ptr = OpTypePointer Private %uint
%out = OpVariable %buffer_ptr StorageBuffer
%in = OpVariable %buffer_ptr StorageBuffer
