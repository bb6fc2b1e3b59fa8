/*
 * The rest of the real runtime's functions. Each exists, so that any program loads, and each fails
 * with a record of its name.
 */
#include "simulator/api/api.h"

/* WHAT says what the functions that follow its definition are for. */
#define REFUSE(name) QUERY(name, (void), refuse(WHAT))
#define REFUSE_PTSZ(name) TWINS(name, _ptsz, NEEDS_DEVICE, (void), refuse(WHAT))
#define REFUSE_PTDS(name) TWINS(name, _ptds, NEEDS_DEVICE, (void), refuse(WHAT))

typedef struct {
    int bits[4], kind;
} ChannelDescription;

/* This has no way to fail. The call that takes its result is refused. */
EXPORT(ChannelDescription, cudaCreateChannelDesc, (int x, int y, int z, int w, int kind))
{
    return (ChannelDescription){{x, y, z, w}, kind};
}

/* clang-format off */
#define WHAT "graphics"
REFUSE(cudaEGLStreamConsumerAcquireFrame); REFUSE(cudaEGLStreamConsumerConnect);
REFUSE(cudaEGLStreamConsumerConnectWithFlags); REFUSE(cudaEGLStreamConsumerDisconnect);
REFUSE(cudaEGLStreamConsumerReleaseFrame); REFUSE(cudaEGLStreamProducerConnect);
REFUSE(cudaEGLStreamProducerDisconnect); REFUSE(cudaEGLStreamProducerPresentFrame);
REFUSE(cudaEGLStreamProducerReturnFrame); REFUSE(cudaEventCreateFromEGLSync);
REFUSE(cudaGLGetDevices); REFUSE(cudaGLMapBufferObject); REFUSE(cudaGLMapBufferObjectAsync);
REFUSE(cudaGLRegisterBufferObject); REFUSE(cudaGLSetBufferObjectMapFlags);
REFUSE(cudaGLSetGLDevice); REFUSE(cudaGLUnmapBufferObject); REFUSE(cudaGLUnmapBufferObjectAsync);
REFUSE(cudaGLUnregisterBufferObject); REFUSE(cudaGraphicsEGLRegisterImage);
REFUSE(cudaGraphicsGLRegisterBuffer); REFUSE(cudaGraphicsGLRegisterImage);
REFUSE(cudaGraphicsMapResources); REFUSE(cudaGraphicsResourceGetMappedEglFrame);
REFUSE(cudaGraphicsResourceGetMappedMipmappedArray); REFUSE(cudaGraphicsResourceGetMappedPointer);
REFUSE(cudaGraphicsResourceSetMapFlags); REFUSE(cudaGraphicsSubResourceGetMappedArray);
REFUSE(cudaGraphicsUnmapResources); REFUSE(cudaGraphicsUnregisterResource);
REFUSE(cudaGraphicsVDPAURegisterOutputSurface); REFUSE(cudaGraphicsVDPAURegisterVideoSurface);
REFUSE(cudaVDPAUGetDevice); REFUSE(cudaVDPAUSetVDPAUDevice);
#undef WHAT

#define WHAT "graphs"
REFUSE(cudaDeviceGetGraphMemAttribute); REFUSE(cudaDeviceGraphMemTrim);
REFUSE(cudaDeviceSetGraphMemAttribute); REFUSE(cudaGraphAddChildGraphNode);
REFUSE(cudaGraphAddDependencies); REFUSE(cudaGraphAddDependencies_v2);
REFUSE(cudaGraphAddEmptyNode); REFUSE(cudaGraphAddEventRecordNode);
REFUSE(cudaGraphAddEventWaitNode); REFUSE(cudaGraphAddExternalSemaphoresSignalNode);
REFUSE(cudaGraphAddExternalSemaphoresWaitNode); REFUSE(cudaGraphAddHostNode);
REFUSE(cudaGraphAddKernelNode); REFUSE(cudaGraphAddMemAllocNode); REFUSE(cudaGraphAddMemFreeNode);
REFUSE(cudaGraphAddMemcpyNode); REFUSE(cudaGraphAddMemcpyNode1D);
REFUSE(cudaGraphAddMemcpyNodeFromSymbol); REFUSE(cudaGraphAddMemcpyNodeToSymbol);
REFUSE(cudaGraphAddMemsetNode); REFUSE(cudaGraphAddNode); REFUSE(cudaGraphAddNode_v2);
REFUSE(cudaGraphChildGraphNodeGetGraph); REFUSE(cudaGraphClone);
REFUSE(cudaGraphConditionalHandleCreate); REFUSE(cudaGraphCreate); REFUSE(cudaGraphDebugDotPrint);
REFUSE(cudaGraphDestroy); REFUSE(cudaGraphDestroyNode); REFUSE(cudaGraphEventRecordNodeGetEvent);
REFUSE(cudaGraphEventRecordNodeSetEvent); REFUSE(cudaGraphEventWaitNodeGetEvent);
REFUSE(cudaGraphEventWaitNodeSetEvent); REFUSE(cudaGraphExecChildGraphNodeSetParams);
REFUSE(cudaGraphExecDestroy); REFUSE(cudaGraphExecEventRecordNodeSetEvent);
REFUSE(cudaGraphExecEventWaitNodeSetEvent);
REFUSE(cudaGraphExecExternalSemaphoresSignalNodeSetParams);
REFUSE(cudaGraphExecExternalSemaphoresWaitNodeSetParams); REFUSE(cudaGraphExecGetFlags);
REFUSE(cudaGraphExecHostNodeSetParams); REFUSE(cudaGraphExecKernelNodeSetParams);
REFUSE(cudaGraphExecMemcpyNodeSetParams); REFUSE(cudaGraphExecMemcpyNodeSetParams1D);
REFUSE(cudaGraphExecMemcpyNodeSetParamsFromSymbol);
REFUSE(cudaGraphExecMemcpyNodeSetParamsToSymbol); REFUSE(cudaGraphExecMemsetNodeSetParams);
REFUSE(cudaGraphExecNodeSetParams); REFUSE(cudaGraphExecUpdate);
REFUSE(cudaGraphExternalSemaphoresSignalNodeGetParams);
REFUSE(cudaGraphExternalSemaphoresSignalNodeSetParams);
REFUSE(cudaGraphExternalSemaphoresWaitNodeGetParams);
REFUSE(cudaGraphExternalSemaphoresWaitNodeSetParams); REFUSE(cudaGraphGetEdges);
REFUSE(cudaGraphGetEdges_v2); REFUSE(cudaGraphGetNodes); REFUSE(cudaGraphGetRootNodes);
REFUSE(cudaGraphHostNodeGetParams); REFUSE(cudaGraphHostNodeSetParams);
REFUSE(cudaGraphInstantiate); REFUSE(cudaGraphInstantiateWithFlags);
REFUSE_PTSZ(cudaGraphInstantiateWithParams); REFUSE(cudaGraphKernelNodeCopyAttributes);
REFUSE(cudaGraphKernelNodeGetAttribute); REFUSE(cudaGraphKernelNodeGetParams);
REFUSE(cudaGraphKernelNodeSetAttribute); REFUSE(cudaGraphKernelNodeSetParams);
REFUSE_PTSZ(cudaGraphLaunch); REFUSE(cudaGraphMemAllocNodeGetParams);
REFUSE(cudaGraphMemFreeNodeGetParams); REFUSE(cudaGraphMemcpyNodeGetParams);
REFUSE(cudaGraphMemcpyNodeSetParams); REFUSE(cudaGraphMemcpyNodeSetParams1D);
REFUSE(cudaGraphMemcpyNodeSetParamsFromSymbol); REFUSE(cudaGraphMemcpyNodeSetParamsToSymbol);
REFUSE(cudaGraphMemsetNodeGetParams); REFUSE(cudaGraphMemsetNodeSetParams);
REFUSE(cudaGraphNodeFindInClone); REFUSE(cudaGraphNodeGetDependencies);
REFUSE(cudaGraphNodeGetDependencies_v2); REFUSE(cudaGraphNodeGetDependentNodes);
REFUSE(cudaGraphNodeGetDependentNodes_v2); REFUSE(cudaGraphNodeGetEnabled);
REFUSE(cudaGraphNodeGetType); REFUSE(cudaGraphNodeSetEnabled); REFUSE(cudaGraphNodeSetParams);
REFUSE(cudaGraphReleaseUserObject); REFUSE(cudaGraphRemoveDependencies);
REFUSE(cudaGraphRemoveDependencies_v2); REFUSE(cudaGraphRetainUserObject);
REFUSE_PTSZ(cudaGraphUpload); REFUSE_PTSZ(cudaStreamBeginCapture);
REFUSE_PTSZ(cudaStreamBeginCaptureToGraph); REFUSE_PTSZ(cudaStreamEndCapture);
REFUSE_PTSZ(cudaStreamUpdateCaptureDependencies);
REFUSE_PTSZ(cudaStreamUpdateCaptureDependencies_v2); REFUSE(cudaThreadExchangeStreamCaptureMode);
REFUSE(cudaUserObjectCreate); REFUSE(cudaUserObjectRelease); REFUSE(cudaUserObjectRetain);
#undef WHAT

#define WHAT "sharing between processes"
REFUSE(cudaDestroyExternalMemory); REFUSE(cudaDestroyExternalSemaphore);
REFUSE(cudaDeviceFlushGPUDirectRDMAWrites); REFUSE(cudaDeviceGetNvSciSyncAttributes);
REFUSE(cudaExternalMemoryGetMappedBuffer); REFUSE(cudaExternalMemoryGetMappedMipmappedArray);
REFUSE(cudaImportExternalMemory); REFUSE(cudaImportExternalSemaphore);
REFUSE(cudaIpcCloseMemHandle); REFUSE(cudaIpcGetEventHandle); REFUSE(cudaIpcGetMemHandle);
REFUSE(cudaIpcOpenEventHandle); REFUSE(cudaIpcOpenMemHandle); REFUSE(cudaMemPoolExportPointer);
REFUSE(cudaMemPoolExportToShareableHandle); REFUSE(cudaMemPoolImportFromShareableHandle);
REFUSE(cudaMemPoolImportPointer); REFUSE_PTSZ(cudaSignalExternalSemaphoresAsync);
REFUSE_PTSZ(cudaSignalExternalSemaphoresAsync_v2); REFUSE_PTSZ(cudaWaitExternalSemaphoresAsync);
REFUSE_PTSZ(cudaWaitExternalSemaphoresAsync_v2);
#undef WHAT

#define WHAT "textures and surfaces"
REFUSE(cudaArrayGetInfo); REFUSE(cudaArrayGetMemoryRequirements); REFUSE(cudaArrayGetPlane);
REFUSE(cudaArrayGetSparseProperties); REFUSE(cudaCreateSurfaceObject);
REFUSE(cudaCreateTextureObject); REFUSE(cudaDestroySurfaceObject); REFUSE(cudaDestroyTextureObject);
REFUSE(cudaDeviceGetTexture1DLinearMaxWidth); REFUSE(cudaFreeArray); REFUSE(cudaFreeMipmappedArray);
REFUSE(cudaGetChannelDesc); REFUSE(cudaGetMipmappedArrayLevel);
REFUSE(cudaGetSurfaceObjectResourceDesc); REFUSE(cudaGetTextureObjectResourceDesc);
REFUSE(cudaGetTextureObjectResourceViewDesc); REFUSE(cudaGetTextureObjectTextureDesc);
REFUSE(cudaMalloc3DArray); REFUSE(cudaMallocArray); REFUSE(cudaMallocMipmappedArray);
REFUSE_PTDS(cudaMemcpy2DArrayToArray); REFUSE_PTDS(cudaMemcpy2DFromArray);
REFUSE_PTSZ(cudaMemcpy2DFromArrayAsync); REFUSE_PTDS(cudaMemcpy2DToArray);
REFUSE_PTSZ(cudaMemcpy2DToArrayAsync); REFUSE_PTDS(cudaMemcpyArrayToArray);
REFUSE_PTDS(cudaMemcpyFromArray); REFUSE_PTSZ(cudaMemcpyFromArrayAsync);
REFUSE_PTDS(cudaMemcpyToArray); REFUSE_PTSZ(cudaMemcpyToArrayAsync);
REFUSE(cudaMipmappedArrayGetMemoryRequirements); REFUSE(cudaMipmappedArrayGetSparseProperties);
#undef WHAT

#define WHAT "clusters"
REFUSE(cudaOccupancyMaxActiveClusters); REFUSE(cudaOccupancyMaxPotentialClusterSize);
#undef WHAT

#define WHAT "loading code at run time"
REFUSE(cudaLibraryEnumerateKernels); REFUSE(cudaLibraryGetGlobal); REFUSE(cudaLibraryGetKernel);
REFUSE(cudaLibraryGetKernelCount); REFUSE(cudaLibraryGetManaged);
REFUSE(cudaLibraryGetUnifiedFunction); REFUSE(cudaLibraryLoadData); REFUSE(cudaLibraryLoadFromFile);
REFUSE(cudaLibraryUnload);
#undef WHAT

#define WHAT "the driver API"
REFUSE(__cudaGetProcAddress); REFUSE_PTSZ(cudaGetDriverEntryPoint);
REFUSE_PTSZ(cudaGetDriverEntryPointByVersion); REFUSE(cudaGetExportTable);
REFUSE(cudaGetFuncBySymbol);
#undef WHAT

#define WHAT ""
REFUSE(__cudaRegisterHostVar); REFUSE(__cudaRegisterUnifiedTable);
REFUSE(cudaDeviceGetHostAtomicCapabilities); REFUSE(cudaDeviceGetP2PAtomicCapabilities);
REFUSE(cudaDeviceRegisterAsyncNotification); REFUSE(cudaDeviceUnregisterAsyncNotification);
REFUSE(cudaLaunchCooperativeKernelMultiDevice); REFUSE(cudaLogsCurrent); REFUSE(cudaLogsDumpToFile);
REFUSE(cudaLogsDumpToMemory); REFUSE(cudaLogsRegisterCallback); REFUSE(cudaLogsUnregisterCallback);
REFUSE_PTSZ(cudaMemDiscardAndPrefetchBatchAsync); REFUSE_PTSZ(cudaMemDiscardBatchAsync);
REFUSE(cudaMemGetDefaultMemPool); REFUSE(cudaMemGetMemPool); REFUSE(cudaMemPoolSetAccess);
REFUSE_PTSZ(cudaMemPrefetchBatchAsync); REFUSE(cudaMemSetMemPool);
REFUSE_PTSZ(cudaMemcpy3DBatchAsync); REFUSE_PTSZ(cudaMemcpyBatchAsync);
REFUSE(cudaSetDoubleForDevice); REFUSE(cudaSetDoubleForHost); REFUSE_PTSZ(cudaStreamCopyAttributes);
REFUSE_PTSZ(cudaStreamGetAttribute); REFUSE_PTSZ(cudaStreamSetAttribute);
#undef WHAT
/* clang-format on */
